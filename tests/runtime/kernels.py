"""Small functions in LLVM IR that follow `abi.py`, to test the runtime without the compiler."""

import numpy as np

from arrlang.backend import abi, jit
from arrlang.backend.entry.executable import Executable
from arrlang.backend.entry.vectorcall import with_entry
from arrlang.lang.dtypes import INT
from arrlang.lang.signature import Failure, FlatType, Layout

INTEGER = FlatType(INT, 0)
VECTOR = FlatType(INT, 1)
FAILURES = (Failure("Planted", ("chunk ", " failed"), None),)

PREAMBLE = """
declare i64 @pthread_self()
declare i32 @usleep(i32)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define internal i64 @slot(ptr %slots, i64 %index) alwaysinline {
  %place = getelementptr i64, ptr %slots, i64 %index
  %value = load i64, ptr %place
  ret i64 %value
}
"""


def load(text, arguments, results, nesting=None, layouts=None):
    """The function `@main` of `text`."""
    code = jit.object_code(abi.RUNTIME_DECLARATIONS + PREAMBLE + text, jit.host_target())
    layouts = layouts or [Layout()] * len(arguments)
    interface = abi.Interface("main", tuple(arguments), tuple(layouts), tuple(results), FAILURES)
    return Executable(code, interface, nesting)


@with_entry
class Owner:
    """Stands where the driver's `Function` does, and records the calls that reach Python."""

    def __call__(self, *arguments, **keywords):
        return "slow"


def parallel_loop(body):
    """`run(cells, nanoseconds)` runs `body` for each `%chunk`, whose own cell is `%cell`.

    `body` either returns a status or branches to `%next`. The result is `arr_parallel`'s status
    if that is private to generated code.
    """
    executable = load(
        f"""
        define internal i32 @task(ptr %context, ptr %cells, i64 %first, i64 %last) {{
        entry:
          br label %body
        body:
          %chunk = phi i64 [%first, %entry], [%following, %next]
          %cell = getelementptr i64, ptr %cells, i64 %chunk
          {body}
        next:
          %following = add i64 %chunk, 1
          %is_end = icmp eq i64 %following, %last
          br i1 %is_end, label %done, label %body
        done:
          ret i32 0
        }}

        define i32 @main(ptr %context, ptr %arguments, ptr %results) {{
          %cells = load ptr, ptr %arguments
          %chunks = call i64 @slot(ptr %arguments, i64 1)
          %ns = call i64 @slot(ptr %arguments, i64 3)
          %status = call i32 @arr_parallel(ptr %context, ptr @task, ptr %cells,
                                           i64 %chunks, i64 %ns)
          %wide = zext i32 %status to i64
          store i64 %wide, ptr %results
          %is_private = icmp uge i32 %status, {abi.NEEDS_VALUE}
          %passed_on = select i1 %is_private, i32 0, i32 %status
          ret i32 %passed_on
        }}
        """,
        [VECTOR, INTEGER],
        [INTEGER],
    )
    return lambda cells, nanoseconds: executable(cells, np.int64(nanoseconds), None)


# Marks the cell with the thread, after a pause in which other threads can take part.
SIGN = """
    call i32 @usleep(i32 500)
    %thread = call i64 @pthread_self()
    store i64 %thread, ptr %cell
    br label %next
"""

# Polls until the cell is 0.
WAIT = """
    br label %look
  look:
    %value = load volatile i64, ptr %cell
    %is_clear = icmp eq i64 %value, 0
    br i1 %is_clear, label %next, label %poll
  poll:
    %status = call i32 @arr_poll(ptr %context)
    %is_ok = icmp eq i32 %status, 0
    br i1 %is_ok, label %look, label %stop
  stop:
    ret i32 %status
"""
