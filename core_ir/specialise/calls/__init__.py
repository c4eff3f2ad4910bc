"""The calls that are not simply inlined: loops, generators, recursions and shared procedures."""
