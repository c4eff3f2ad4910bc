"""The pipeline, and the objects through which Python uses it."""
