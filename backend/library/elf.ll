; How an ELF library hears that it is loaded and unloaded.
;
; llvmlite would put `llvm.global_ctors` in `.ctors`, which only GNU's linkers still turn into
; something that runs. 101 is the earliest priority that a program may use, so that its own
; constructors can call in.

@at_load = internal global ptr @on_load, section ".init_array.00101", align 8
@at_unload = internal global ptr @on_unload, section ".fini_array.00101", align 8
@llvm.compiler.used = appending global [2 x ptr] [ptr @at_load, ptr @at_unload],
    section "llvm.metadata"
