"""Loads and stores of scalars and vectors. Nothing outside an array is ever touched."""

from ...lang.dtypes import BOOL, INT, DType
from .instructions import I32, I64, POINTER, Instructions, Type, Value, constant, quoted, sequence

_MAX_INTERLEAVE = 4  # up to this stride, loading the gaps too is faster than gathering


def in_memory(type_: Type) -> Type:
    return type_.of(DType.Word8) if type_.dtype is BOOL else type_


def _alignment(type_: Type) -> int:
    return type_.dtype.bytes if type_.dtype else 8


def _step(stride: int | Value) -> Value:
    return constant(stride, I64) if isinstance(stride, int) else stride


class Memory(Instructions):
    def locate(self, base: Value, offset: Value, dtype: DType | None) -> Value:
        type_ = Type(None, offset.type.lanes)
        return self.value(type_, f"getelementptr {in_memory(Type(dtype))}, {base}, {offset}")

    def word(self, base: Value, number: int) -> Value:
        """The address of one of a row of 8-byte slots."""
        return self.locate(base, constant(number, I64), INT)

    def load(self, type_: Type, address: Value, stride: int | Value, mask: Value | None) -> Value:
        return self._from_memory(self._load(in_memory(type_), address, stride, mask), type_)

    def _from_memory(self, loaded: Value, type_: Type) -> Value:
        if type_.dtype is not BOOL:
            return loaded
        return self.value(type_, f"icmp ne {loaded}, zeroinitializer")  # NumPy allows any byte

    def gather(self, type_: Type, base: Value, offsets: Value, mask: Value | None) -> Value:
        """Lane by lane. One that is off reads what the first that is on does, or a constant."""
        if mask:
            is_on = self.across("any", mask)
            first = self.across("lane", offsets, self.across("first", mask))
            spare = self.spread(self.pick(is_on, first, constant(0, I64)), type_.lanes)
            base = self.pick(is_on, base, Value(POINTER, "@arr.nothing"))
            offsets = self.pick(mask, offsets, spare)
        each = (self.shuffle(offsets, [lane]) for lane in range(type_.lanes))
        places = [self.locate(base, offset, type_.dtype) for offset in each]
        return self._from_memory(self._one_by_one(in_memory(type_), places), type_)

    def _one_by_one(self, type_: Type, places: list[Value]) -> Value:
        found, scalar = Value(type_, "poison"), Type(type_.dtype)
        for k, place in enumerate(places):
            x = self._load(scalar, place, 1, None)
            found = self.value(type_, f"insertelement {found}, {x}, i32 {k}")
        return found

    def unless_off(self, address: Value, mask: Value) -> Value:
        """A load from a page that is not there is very slow, even if no lane is on."""
        return self.pick(self.across("any", mask), address, Value(POINTER, "@arr.nothing"))

    def prefetch(self, address: Value, distance: int) -> None:
        """Into the second-level cache. No address is an error."""
        ahead = self.locate(address, constant(distance, I64), DType.Word8)
        self.call(None, "@llvm.prefetch.p0", ahead, *(constant(k, I32) for k in (0, 2, 1)))

    def alignment(self, type_: Type) -> int:
        """What a load may rely on."""
        return _alignment(type_)

    def _load(self, type_: Type, address: Value, stride: int | Value, mask: Value | None) -> Value:
        lanes, alignment = type_.lanes, constant(self.alignment(type_), I32)
        is_run = address.type.lanes == 1
        if is_run and stride == -1:
            lowest = self._lowest(address, type_)
            return self._reverse(self._load(type_, lowest, 1, mask and self._reverse(mask)))
        if is_run and stride == 1 and not mask:
            return self.value(type_, f"load {type_}, {address}, align {alignment.name}")
        is_whole, mask = not mask, mask or constant(True, type_.of(BOOL))
        if is_run and isinstance(stride, int) and 1 < stride <= _MAX_INTERLEAVE:
            wanted = self._spaced(mask, stride)
            run = self._load(Type(type_.dtype, lanes * stride), address, 1, wanted)
            return self.shuffle(run, range(0, lanes * stride, stride))
        kind = "load"
        if not is_run or stride != 1:
            if lanes > 1 and not self.target.has_quick_gathers:
                return self._one_by_one(
                    type_, self._places(address, type_, stride, is_whole or mask)
                )
            kind, address = "gather", self._each(address, type_, stride)
        name = f"@llvm.masked.{kind}.{type_.suffix}.{address.type.suffix}"
        return self.external(type_, name, address, alignment, mask, Value(type_, "zeroinitializer"))

    def _places(
        self, address: Value, type_: Type, stride: int | Value, mask: Value | bool = True
    ) -> list[Value]:
        """The address of each lane by itself. One that is off gets that of a constant."""
        if address.type.lanes == 1 and mask is True:
            places = [address]
            for _ in range(1, type_.lanes):
                places.append(self.locate(places[-1], _step(stride), type_.dtype))
            return places
        each = self._each(address, type_, stride)
        if isinstance(mask, Value):
            each = self.pick(mask, each, self.spread(Value(POINTER, "@arr.nothing"), type_.lanes))
        return [self.shuffle(each, [lane]) for lane in range(type_.lanes)]

    def store(self, value: Value, address: Value, stride: int | Value, mask: Value | None) -> None:
        value = self._for_memory(value)
        type_, alignment = value.type, constant(_alignment(value.type), I32)
        is_run = address.type.lanes == 1
        if is_run and stride == -1:
            value, lowest = self._reverse(value), self._lowest(address, type_)
            self.store(value, lowest, 1, mask and self._reverse(mask))
        elif is_run and stride == 1 and not mask:
            self.do(f"store {value}, {address}, align {alignment.name}")
        elif is_run and not (mask or self.target.has_cheap_masks):
            for lane, place in enumerate(self._places(address, type_, stride)):
                self.store(self.shuffle(value, [lane]), place, 1, None)
        elif (
            is_run
            and isinstance(stride, int)
            and 1 < stride <= _MAX_INTERLEAVE
            and self.target.has_cheap_masks
        ):
            mask = mask or constant(True, type_.of(BOOL))
            self.store(self._spaced(value, stride), address, 1, self._spaced(mask, stride))
        else:
            kind = "store"
            if not is_run or stride != 1:
                kind, address = "scatter", self._each(address, type_, stride)
            name = f"@llvm.masked.{kind}.{type_.suffix}.{address.type.suffix}"
            mask = mask or constant(True, type_.of(BOOL))
            self.external(None, name, value, address, alignment, mask)

    def pack(self, value: Value, address: Value, mask: Value, spare: Value) -> Value:
        """Stores the lanes under the mask side by side, and gives their number.

        The other lanes may be stored at `spare`.
        """
        value, lanes = self._for_memory(value), value.type.lanes
        size = _alignment(value.type)
        can_compress = size >= 4 or "+avx512vbmi2" in self.target.features
        if self.target.vector_bytes == 64 and can_compress and 16 <= lanes * size <= 64:
            count = self.operate("popCount", self.bits(mask))
            name = f"@llvm.experimental.vector.compress.{value.type.suffix}"
            # Merging into the value spares AMD's cores a wait for the register's last use.
            packed = self.external(value.type, name, value, mask, value)
            limit = self.spread(self.convert(count, DType.Int8), lanes)
            used = self.operate("lt", sequence(range(lanes), DType.Int8), limit)
            self.store(packed, address, 1, used)
            return count
        count = constant(0, Type(INT))
        for lane in range(lanes):
            is_kept = self.shuffle(mask, [lane])
            place = self.pick(is_kept, self.locate(address, count, value.type.dtype), spare)
            # Were it not volatile, LLVM would make the choice of place a branch.
            self.do(f"store volatile {self.shuffle(value, [lane])}, {place}, align {size}")
            count = self.operate("add", count, self.convert(is_kept, INT))
        return count

    def pack_whole(self, value: Value, address: Value, mask: Value) -> Value:
        """As `pack`, by AVX2's permutation of words. It may write as many lanes as there are."""
        value, count = self._for_memory(value), constant(0, I64)
        size, words = _alignment(value.type), Type(DType.Int32, 8)
        group = min(value.type.lanes, 4 if size == 8 else 8)
        integers = Type(DType[f"Int{8 * size}"], group)
        whole = integers.of(INT if size == 8 else DType.Int32)
        for first in range(0, value.type.lanes, group):
            lanes = range(first, first + group)
            bits = self.bits(self.shuffle(mask, lanes))
            table = self._orders(8 if size == 8 else 4)
            order = self.load(Type(DType.Word8, 8), self.locate(table, bits, INT), 1, None)
            part = self.convert(
                self.cast("bitcast", self.shuffle(value, lanes), integers), whole.dtype or INT
            )
            full = self.shuffle(part, [k % group for k in range(4 if size == 8 else 8)])
            moved = self.external(
                words,
                "@llvm.x86.avx2.permd",
                self.cast("bitcast", full, words),
                self.convert(order, DType.Int32),
            )
            packed = self.shuffle(self.cast("bitcast", moved, full.type), range(group))
            place = self.locate(address, count, integers.dtype)
            self.store(self.convert(packed, integers.dtype or INT), place, 1, None)
            count = self.operate("add", count, self.operate("popCount", bits))
        return count

    def _orders(self, size: int) -> Value:
        """For each mask of a register's lanes, the words of the lanes that are on."""
        name, lanes = f"@arr.orders.{size}", 32 // size
        if name not in self.declarations:
            rows = (
                [k for k in range(8) if mask >> (k * lanes // 8) & 1] for mask in range(1 << lanes)
            )
            data = b"".join(bytes(row).ljust(8, b"\0") for row in rows)
            self.declarations[name] = (
                f"{name} = private constant [{len(data)} x i8] c{quoted(data)}, align 8"
            )
        return Value(POINTER, name)

    def _for_memory(self, value: Value) -> Value:
        return self.convert(value, DType.Word8) if value.type.dtype is BOOL else value

    def _spaced(self, vector: Value, stride: int) -> Value:
        """Its lanes `stride` apart, with zeros between them."""
        lanes = vector.type.lanes
        order = [lanes if k % stride else k // stride for k in range(lanes * stride)]
        return self.shuffle(vector, order)

    def _reverse(self, vector: Value) -> Value:
        return self.shuffle(vector, range(vector.type.lanes - 1, -1, -1))

    def _lowest(self, address: Value, type_: Type) -> Value:
        return self.locate(address, constant(1 - type_.lanes, Type(INT)), type_.dtype)

    def _each(self, address: Value, type_: Type, stride: int | Value) -> Value:
        """The address of every lane."""
        if address.type.lanes > 1:
            return address
        steps = self.spread(_step(stride), type_.lanes)
        offsets = self.operate("mul", sequence(range(type_.lanes), INT), steps)
        return self.locate(address, offsets, type_.dtype)
