"""What every stage shares: source spans, diagnostics, element types and primitives."""
