"""Loop IR to the text of an LLVM module. Each file's class extends that of the file before it.

instructions.py   typed values, and the instructions for each operation
memory.py         loads and stores: contiguous, strided, gathered and masked
blocks.py         variables, operands and basic blocks
masks.py          the form in which AVX2 keeps its masks
functions.py      statements, and the module that holds the functions, with support.ll
frames.py         where a function's scratch memory lies, and which of it is shared
cpu.py            the runtime's services and tasks, with cpu.ll; `cuda/` has the GPU's counterparts
"""
