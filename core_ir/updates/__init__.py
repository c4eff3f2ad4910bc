"""The passes that let a loop change its state in place."""
