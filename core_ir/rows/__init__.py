"""The passes that choose how the rows of an array are visited and stored."""
