"""The Language Server Protocol, on pygls. It converts, and leaves the thinking to `editor/`."""
