"""The C entry point: a shared library that carries compiled functions and the runtime, and its
header.

names.py        C identifiers for Arr's names
prototypes.py   the C parameters of a definition, from its signature
header.py       the header
targets.py      the kinds of CPU that a library has code for
wrappers.py     the C function around each compiled one, made of the parts in checks.ll
assembly.py     all of it as one LLVM module, with library.ll and the platform's own files
linker.py       from the object to the shared library
manifest.py     what a library says about itself, in a format that stays readable
loader.py       a library's code, called through the Python entry point by way of bridge.ll
"""
