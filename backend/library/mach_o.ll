; How a Mach-O library hears that it is loaded and unloaded.

@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
    [{ i32, ptr, ptr } { i32 101, ptr @on_load, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }]
    [{ i32, ptr, ptr } { i32 101, ptr @on_unload, ptr null }]
