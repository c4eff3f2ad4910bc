"""The contract between generated code, the runtime and the entry points that call in.

A compiled function is `i32 NAME(ptr context, ptr arguments, ptr results)`.

`arguments` is a row of 8-byte slots, flattened parameter after flattened parameter. A scalar takes
one slot, in its low bytes (a `Bool` is a byte, 0 or 1), and a complex one takes two. An array takes
its data pointer, its sizes, then its strides, which count `dtype` items: a contiguous complex
vector has stride 2. `results` receives the scalar results in the same way, in order. Array results
take no slots: the code asks for each one's memory, once, with `arr_result`.

A `context` belongs to one thread's part in one call. It holds that thread's arena.
"""

from dataclasses import dataclass

from ..lang.signature import Donation, Failure, FlatType, Layout

# Statuses. Generated code passes any that is not OK up to its caller, and cleans nothing up.
OK = 0
FAILED = 1  # `arr_fail` has recorded which failure, and its values
OUT_OF_MEMORY = 2
STOPPED = (
    3  # the entry point has its own error to report: Ctrl-C, or a result that it cannot supply
)
NEEDS_VALUE = 16  # and above: private to generated code, from a task to the code that ran it

# A failure's number has its position in `Interface.failures` in its lowest bits. Each call of a
# shared procedure that it passes adds a field above: 1 + the position of that call's own entry.
FAILURE_BITS, CALL_BITS = 24, 13
ALIGNMENT = 64

RUNTIME_DECLARATIONS = """
; A block of `bytes` bytes from the context's arena, aligned to ALIGNMENT, or null (also when
; `bytes` is negative or absurd). The i64 just below it counts its owners, and starts at 1.
; The i64 24 bytes below it has the block's size, counted from there.
declare ptr @arr_allocate(ptr %context, i64 %bytes)

; A block of `bytes` bytes that takes the place of `block`, which has one owner or is null, and
; starts with its first `used` bytes. After null, `block` is as it was.
declare ptr @arr_resize(ptr %context, ptr %block, i64 %used, i64 %bytes)

; Gives up one owner's share of a block of this context, and frees it with the last. Takes null.
declare void @arr_release(ptr %context, ptr %block)

; Memory for the array result at `position` (counting scalars too), row-major, or null. After
; null the code returns OUT_OF_MEMORY, and the entry point may report a better reason.
; Called only on the thread that entered, outside tasks. It may be called with no elements.
declare ptr @arr_result(ptr %context, i64 %position, ptr %sizes)

; Records failure number `failure` of `Interface.failures`. The code then returns FAILED.
declare void @arr_fail(ptr %context, i64 %failure, i64, i64, i64, i64)

; After a procedure has returned `status`: if that is FAILED, adds `field` to the failure's number.
declare void @arr_note_call(ptr %context, i32 %status, i64 %field)

; Runs `i32 task(ptr context, ptr captured, i64 first, i64 last)` over ranges that together
; cover [0, chunks) once, on as many threads as `nanoseconds` of estimated work pay for, each
; with its own context. Returns OK, or the status of a failed task, whose failure it has copied
; to `context`; other tasks then stop early. What a failed task allocated is freed. Tasks do not
; call it. Long work also lets the entry point know, so that Python can release the GIL.
declare i32 @arr_parallel(ptr %context, ptr %task, ptr %captured, i64 %chunks, i64 %nanoseconds)

; The most threads that `arr_parallel` would use.
declare i64 @arr_threads()

; Called after each stretch of work in a loop that may run long, from any thread, in or out
; of tasks. Cheap. Not OK means: return this status now.
declare i32 @arr_poll(ptr %context)
"""


@dataclass(frozen=True, slots=True)
class Interface:
    """All that an entry point needs to know of a compiled function, beside its code."""

    symbol: str
    arguments: tuple[FlatType, ...]
    layouts: tuple[Layout, ...]  # one for each argument; a scalar's means nothing
    results: tuple[FlatType, ...]
    failures: tuple[Failure, ...]
    foreign_symbols: tuple[str, ...] = ()
    # Only where a layout has `axes`: each result's axes in memory, if it is not row-major. The code
    # asks for that result with its sizes in this order, and the entry point transposes it back.
    result_axes: tuple[tuple[int, ...] | None, ...] = ()
    # The code may change these arguments, and `arr_result` may give their memory for these results.
    donations: tuple[Donation, ...] = ()
