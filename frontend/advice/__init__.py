"""What an error should suggest: the right name, the right notation, or a call that checks."""
