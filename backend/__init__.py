"""Loop IR to machine code, and the runtime that the code needs.

abi.py     how compiled code is called, and what it may call
codegen/   Loop IR as the text of an LLVM module
jit.py     that text as machine code, loaded in this process; apart.py keeps Ctrl-C out of LLVM
runtime/   the arena and the thread pool, in LLVM IR
entry/     the entry point from Python
library/   the entry point from C: shared libraries and their headers
cuda/      kernels for NVIDIA's GPUs, and the host's code that launches them
"""
