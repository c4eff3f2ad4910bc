"""The machine's element types. A `Complex` is a pair of them from Core on."""

from enum import Enum


class DType(Enum):
    """Members are named as in Arr; each holds its NumPy name and its bits in memory."""

    Bool = ("bool", 8)
    Int8 = ("int8", 8)
    Int16 = ("int16", 16)
    Int32 = ("int32", 32)
    Int64 = ("int64", 64)
    Word8 = ("uint8", 8)
    Word16 = ("uint16", 16)
    Word32 = ("uint32", 32)
    Word64 = ("uint64", 64)
    Half = ("float16", 16)
    BFloat16 = ("bfloat16", 16)
    Float = ("float32", 32)
    Double = ("float64", 64)

    def __init__(self, numpy_name: str, bits: int) -> None:
        self.numpy_name = numpy_name
        self.bits = bits
        self.bytes = bits // 8
        self.is_signed = numpy_name.startswith("int")
        self.is_integer = "int" in numpy_name
        self.is_float = "float" in numpy_name
        self.is_narrow_float = self.is_float and bits == 16

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        half = 1 << (self.bits - 1)
        return (-half, half - 1) if self.is_signed else (0, 2 * half - 1)

    def wrap(self, value: int) -> int:
        low, _ = self.bounds
        return (value - low) % (1 << self.bits) + low

    def __str__(self) -> str:
        return "Int" if self is DType.Int64 else self.name

    __hash__ = object.__hash__


BOOL = DType.Bool
INT = DType.Int64
