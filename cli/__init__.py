"""The `arr` command."""
