"""Typed HIR to Core: first-order, monomorphic and simplified."""
