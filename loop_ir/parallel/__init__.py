"""Loops on the threads of a CPU, and the safepoints at which they can be stopped."""
