"""The host's side of a function for a GPU, as LLVM for the CPU.

It is called as `backend.abi` says, with the GIL held and the device's addresses in its slots. Each
service is a method of the Python object in its `Context`, which takes and gives integers. If one
raises, the code returns at once, and the exception reaches its caller.
"""

import ctypes

from ...lang.dtypes import BOOL, INT
from ...lang.signature import Failure
from ...loop_ir.nodes import NULL, Function, Launch, Runtime, Statement
from ...loop_ir.target import Target
from .. import abi
from ..codegen.blocks import type_of
from ..codegen.functions import Body, Unit
from ..codegen.instructions import I32, I64, POINTER, Value, constant
from .kernels import parameters

_CONTEXT = Value(POINTER, "%context")
_PYTHON = """
declare ptr @PyObject_CallMethod(ptr, ptr, ptr, ...)
declare i64 @PyLong_AsLongLong(ptr)
declare void @Py_DecRef(ptr)
"""


class Context(ctypes.Structure):
    """The last two fields are every kernel's first two parameters."""

    _fields_ = (
        ("services", ctypes.c_void_p),
        ("status", ctypes.c_uint64),
        ("launch", ctypes.c_uint64),
    )


class HostModule(Unit):
    """Its failures are numbered after the kernels', and a kernel by its place in `launches`."""

    def __init__(
        self,
        function: Function,
        symbol: str,
        target: Target,
        launches: list[Launch],
        failures: dict[Failure, int],
    ) -> None:
        super().__init__(function.body, target)
        self.failures.update(failures)
        self.text = self.joined(_HostBody(self, launches).main(function, symbol), _PYTHON)


class _HostBody(Body):
    # It spends its time in services. With hundreds of launches, optimising it would take minutes.
    main_attributes = " noinline optnone"

    def __init__(self, module: Unit, launches: list[Launch]) -> None:
        super().__init__(module)
        self.numbers_of = {launch: number for number, launch in enumerate(launches)}
        self.strings: dict[str, Value] = {}

    def statement(self, statement: Statement) -> None:
        match statement:
            case Runtime(None, service, operands):
                self._serve(service, *map(self.read, operands))
            case Runtime(target, service, operands) if target:
                answer = self._serve(service, *map(self.read, operands), answers=True)
                if target.dtype is not INT:
                    cast = "trunc" if target.dtype is BOOL else "inttoptr"
                    answer = self.cast(cast, answer, type_of(target))
                self.receive(statement, answer)
            case Launch():
                self._launch(statement)
            case _:
                super().statement(statement)

    def record_failure(self, *record: Value) -> None:
        self._serve("fail", *record)

    def poll(self) -> Value:
        self._serve("poll")
        return constant(abi.OK, I32)

    def _launch(self, launch: Launch) -> None:
        """The driver takes the address of each parameter."""
        variables = parameters(launch)
        values = self.room(f"[{len(variables)} x i64]")
        addresses = [self.word(_CONTEXT, field) for field in (1, 2)]
        for k, var in enumerate(variables):
            addresses.append(self.word(values, k))
            self.store(self.read(var), addresses[-1], 1, None)
        table = self.room(f"[{len(addresses)} x ptr]")
        for k, address in enumerate(addresses):
            self.store(address, self.word(table, k), 1, None)
        sizes = map(self.read, (*launch.blocks, *launch.threads, launch.shared_bytes))
        self._serve("launch", constant(self.numbers_of[launch], I64), table, *sizes)

    def _string(self, text: str) -> Value:
        if text not in self.strings:
            data = f'= private constant [{len(text) + 1} x i8] c"{text}\\00"'
            name = self.module.define("string", lambda name: f"{name} {data}")
            self.strings[text] = Value(POINTER, name)
        return self.strings[text]

    def _serve(self, service: str, *operands: Value, answers: bool = False) -> Value:
        words = [self.cast("ptrtoint", v, I64) if v.type == POINTER else v for v in operands]
        names = self._string(service), self._string(f"({'L' * len(words)})")
        listed = ", ".join(map(str, [self.load(POINTER, _CONTEXT, 1, None), *names, *words]))
        result = self.value(
            POINTER, f"call ptr (ptr, ptr, ptr, ...) @PyObject_CallMethod({listed})"
        )
        has_raised = self.operate("eq", result, self.read(NULL))
        self.rarely(has_raised, lambda: self.leave(constant(abi.STOPPED, I32)))
        answer = self.call(I64, "@PyLong_AsLongLong", result) if answers else constant(0, I64)
        self.call(None, "@Py_DecRef", result)
        return answer
