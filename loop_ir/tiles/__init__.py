"""The heuristics that cut nests to fit the caches and the registers."""
