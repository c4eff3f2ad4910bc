"""Core to kernels: fusion, placement, the memory plan and the law checker."""
