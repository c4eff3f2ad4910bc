"""Text to typed HIR: the layout rule, the parser, modules, names and inference."""
