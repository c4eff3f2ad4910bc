"""What an editor asks of a project's texts. Only `lsp/` knows the protocol, and imports pygls."""
