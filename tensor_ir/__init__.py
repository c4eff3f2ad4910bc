"""Tensor IR, the strict kernels of `nodes.py`: their split, their memory plan and the laws."""
