; From Python objects to argument slots.
;
; A guard accepts exactly the objects for which Python would choose the same code, so a result
; never depends on which variants were compiled before. Each reader takes a guard, an object of
; the guard's type and the next free slot. It gives the slot after those that it has filled, or
; null if the guard does not hold.

const READ_ARRAY = 0
const READ_BOXED = 1                ; a scalar whose bytes are already those of the flattened parameter
const READ_BOOL = 2
const READ_INTEGER = 3
const READ_INTEGER_AS_REAL = 4
const READ_REAL = 5
const READ_TUPLE = 6

; An array's layout class is one of these, or else its last axis that steps by one element.
const NO_UNIT_AXIS = -1
const ROW_MAJOR = -2
const COLUMN_MAJOR = -3

const ANY_AXES = -1
const AXIS_RADIX = 32
const WIDEST_ROW = 16
const MANY_ELEMENTS = 1024

record Guard {
  i64 reader
  ptr type                          ; exactly: a subclass may mean something else
  i64 length                        ; an array's rank, or a tuple's length
  i64 dtype_number                  ; not the dtype's address, which differs after unpickling
  i64 layout
  i64 short_axes
  i64 widest_of_few                 ; the limit of a short axis, in an array of few elements
  i64 part_shift                    ; log2 of the bytes in a number, or in half a complex one
  i64 parts                         ; 2 if complex, else 1
  i64 low                           ; the bounds of an integer
  i64 high
  i64 position                      ; of a field in the caller's tuple
  ptr fields                        ; a Guard for each field of a tuple, in the order of the flattened parameters
}

define internal i1 @read_arguments(ptr %guards, ptr %objects, i64 %count, ptr %slots) {
entry:
  br label %next
next:
  %index = phi i64 [0, %entry], [%next_index, %read]
  %slot = phi ptr [%slots, %entry], [%next_slot, %read]
  %is_end = icmp eq i64 %index, %count
  br i1 %is_end, label %done, label %read
read:
  %guard = getelementptr %Guard, ptr %guards, i64 %index
  %place = getelementptr ptr, ptr %objects, i64 %index
  %object = load ptr, ptr %place
  %next_slot = call ptr @read_object(ptr %guard, ptr %object, ptr %slot)
  %next_index = add i64 %index, 1
  %holds = icmp ne ptr %next_slot, null
  br i1 %holds, label %next, label %done
done:
  ret i1 %is_end
}

define internal ptr @read_object(ptr %guard, ptr %object, ptr %slot) {
  %type = load ptr, ptr %object->PyObject.type
  %expected = load ptr, ptr %guard->Guard.type
  %is_expected = icmp eq ptr %type, %expected
  br i1 %is_expected, label %choose, label %refuse
choose:
  %reader = load i64, ptr %guard->Guard.reader
  switch i64 %reader, label %refuse [i64 $READ_ARRAY, label %array
                                     i64 $READ_BOXED, label %boxed
                                     i64 $READ_BOOL, label %bool
                                     i64 $READ_INTEGER, label %integer
                                     i64 $READ_INTEGER_AS_REAL, label %integer
                                     i64 $READ_REAL, label %real
                                     i64 $READ_TUPLE, label %tuple]
array:
  %after_array = call ptr @read_array(ptr %guard, ptr %object, ptr %slot)
  ret ptr %after_array
boxed:
  %after_boxed = call ptr @read_boxed(ptr %guard, ptr %object, ptr %slot)
  ret ptr %after_boxed
bool:
  %truth = call i32 @PyObject_IsTrue(ptr %object)
  %bit = zext i32 %truth to i64
  %after_bool = call ptr @put(ptr %slot, i64 %bit)
  ret ptr %after_bool
integer:
  %after_integer = call ptr @read_integer(ptr %guard, ptr %object, ptr %slot)
  ret ptr %after_integer
real:
  %value = load double, ptr %object->PyObject.value
  %narrowed = fptrunc double %value to float
  %after_real = call ptr @put_real(ptr %guard, ptr %slot, double %value, float %narrowed)
  ret ptr %after_real
tuple:
  %after_tuple = call ptr @read_tuple(ptr %guard, ptr %object, ptr %slot)
  ret ptr %after_tuple
refuse:
  ret ptr null
}

define internal ptr @put(ptr %slot, i64 %bits) {
  store i64 %bits, ptr %slot
  %next = getelementptr i64, ptr %slot, i64 1
  ret ptr %next
}

; Stores the Double or the Float, whichever the guard's flattened parameter is.
define internal ptr @put_real(ptr %guard, ptr %slot, double %value, float %single) {
  %shift = load i64, ptr %guard->Guard.part_shift
  %is_double = icmp eq i64 %shift, 3
  %double_bits = bitcast double %value to i64
  %single_bits = bitcast float %single to i32
  %widened = zext i32 %single_bits to i64
  %bits = select i1 %is_double, i64 %double_bits, i64 %widened
  %next = call ptr @put(ptr %slot, i64 %bits)
  ret ptr %next
}

define internal ptr @read_integer(ptr %guard, ptr %object, ptr %slot) {
  %overflow_place = alloca i32
  %value = call i64 @PyLong_AsLongLongAndOverflow(ptr %object, ptr %overflow_place)
  %overflow = load i32, ptr %overflow_place
  %is_small = icmp eq i32 %overflow, 0
  %low = load i64, ptr %guard->Guard.low
  %high = load i64, ptr %guard->Guard.high
  %clamped = call i64 @clamp(i64 %value, i64 %low, i64 %high)
  %is_within = icmp eq i64 %clamped, %value
  %fits = and i1 %is_small, %is_within
  br i1 %fits, label %choose, label %refuse
choose:
  %reader = load i64, ptr %guard->Guard.reader
  %stays_integer = icmp eq i64 %reader, $READ_INTEGER
  br i1 %stays_integer, label %integer, label %real
integer:
  %after_integer = call ptr @put(ptr %slot, i64 %value)
  ret ptr %after_integer
real:
  %double = sitofp i64 %value to double
  %single = sitofp i64 %value to float
  %after_real = call ptr @put_real(ptr %guard, ptr %slot, double %double, float %single)
  ret ptr %after_real
refuse:
  ret ptr null
}

define internal ptr @read_boxed(ptr %guard, ptr %object, ptr %slots) {
entry:
  %shift = load i64, ptr %guard->Guard.part_shift
  %bytes = shl i64 1, %shift
  %parts = load i64, ptr %guard->Guard.parts
  br label %copy
copy:
  %part = phi i64 [0, %entry], [%next_part, %copy]
  %offset = mul i64 %part, %bytes
  %source = getelementptr i8, ptr %object->PyObject.value, i64 %offset
  %slot = getelementptr i64, ptr %slots, i64 %part
  %next_slot = call ptr @put(ptr %slot, i64 0)
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %source, i64 %bytes, i1 false)
  %next_part = add i64 %part, 1
  %is_last = icmp eq i64 %next_part, %parts
  br i1 %is_last, label %done, label %copy
done:
  ret ptr %next_slot
}

define internal ptr @read_tuple(ptr %guard, ptr %tuple, ptr %slots) noinline {
entry:
  %fields = load ptr, ptr %guard->Guard.fields
  %count = load i64, ptr %guard->Guard.length
  %length = call i64 @PyTuple_Size(ptr %tuple)
  %lengths_agree = icmp eq i64 %length, %count
  br i1 %lengths_agree, label %next, label %refuse
next:
  %index = phi i64 [0, %entry], [%next_index, %read]
  %slot = phi ptr [%slots, %entry], [%next_slot, %read]
  %is_end = icmp eq i64 %index, %count
  br i1 %is_end, label %done, label %read
read:
  %field_guard = getelementptr %Guard, ptr %fields, i64 %index
  %position = load i64, ptr %field_guard->Guard.position
  %field = call ptr @PyTuple_GetItem(ptr %tuple, i64 %position)
  %next_slot = call ptr @read_object(ptr %field_guard, ptr %field, ptr %slot)
  %next_index = add i64 %index, 1
  %holds = icmp ne ptr %next_slot, null
  br i1 %holds, label %next, label %refuse
done:
  ret ptr %slot
refuse:
  ret ptr null
}

define internal ptr @read_array(ptr %guard, ptr %array, ptr %slots) {
  %suits = call i1 @array_suits(ptr %guard, ptr %array)
  br i1 %suits, label %start, label %refuse
start:
  %rank = load i64, ptr %guard->Guard.length
  %shift = load i64, ptr %guard->Guard.part_shift
  %data = load i64, ptr %array->NumPyArray.data
  %sizes = load ptr, ptr %array->NumPyArray.sizes
  %strides = load ptr, ptr %array->NumPyArray.strides
  %size_slots = call ptr @put(ptr %slots, i64 %data)
  %stride_slots = getelementptr i64, ptr %size_slots, i64 %rank
  br label %copy
copy:
  %axis = phi i64 [0, %start], [%next_axis, %copy]
  %size = call i64 @item(ptr %sizes, i64 %axis)
  %byte_stride = call i64 @item(ptr %strides, i64 %axis)
  %stride = ashr i64 %byte_stride, %shift
  %size_slot = getelementptr i64, ptr %size_slots, i64 %axis
  %stride_slot = getelementptr i64, ptr %stride_slots, i64 %axis
  store i64 %size, ptr %size_slot
  %next_slot = call ptr @put(ptr %stride_slot, i64 %stride)
  %next_axis = add i64 %axis, 1
  %is_last = icmp eq i64 %next_axis, %rank
  br i1 %is_last, label %done, label %copy
done:
  ret ptr %next_slot
refuse:
  ret ptr null
}

; NumPy's ALIGNED flag covers the strides too, so they are whole numbers of parts.
define internal i1 @array_suits(ptr %guard, ptr %array) {
  %dtype = load ptr, ptr %array->NumPyArray.dtype
  %number = load i32, ptr %dtype->NumPyDType.number
  %wide_number = sext i32 %number to i64
  %expected_number = load i64, ptr %guard->Guard.dtype_number
  %dtypes_agree = icmp eq i64 %wide_number, %expected_number
  %byte_order = load i8, ptr %dtype->NumPyDType.byte_order
  %is_native = icmp ne i8 %byte_order, $BIG_ENDIAN
  %is_aligned = call i1 @has_flag(ptr %array, i32 $ALIGNED)
  %rank = load i32, ptr %array->NumPyArray.rank
  %wide_rank = sext i32 %rank to i64
  %expected_rank = load i64, ptr %guard->Guard.length
  %ranks_agree = icmp eq i64 %wide_rank, %expected_rank
  %types_agree = and i1 %dtypes_agree, %ranks_agree
  %is_readable = and i1 %is_native, %is_aligned
  %is_candidate = and i1 %types_agree, %is_readable
  br i1 %is_candidate, label %compare_layouts, label %refuse
compare_layouts:
  %layout = call i64 @layout_class(ptr %guard, ptr %array)
  %expected_layout = load i64, ptr %guard->Guard.layout
  %layouts_agree = icmp eq i64 %layout, %expected_layout
  %expected_axes = load i64, ptr %guard->Guard.short_axes
  %takes_any = icmp eq i64 %expected_axes, $ANY_AXES
  br i1 %takes_any, label %done, label %compare_axes
done:
  ret i1 %layouts_agree
compare_axes:
  %widest = load i64, ptr %guard->Guard.widest_of_few
  %axes = call i64 @short_axes(ptr %array, i64 %wide_rank, i64 %widest)
  %axes_agree = icmp eq i64 %axes, %expected_axes
  %all_agree = and i1 %layouts_agree, %axes_agree
  ret i1 %all_agree
refuse:
  ret i1 false
}

; The twin of `short_axes` in `arrays.py`, as digits after one for whether it has many elements.
define internal i64 @short_axes(ptr %array, i64 %rank, i64 %widest_of_few) {
entry:
  %sizes = load ptr, ptr %array->NumPyArray.sizes
  br label %count
count:
  %axis = phi i64 [0, %entry], [%next_axis, %count]
  %before = phi i64 [1, %entry], [%elements, %count]
  %size = call i64 @item(ptr %sizes, i64 %axis)
  %elements = mul i64 %before, %size
  %next_axis = add i64 %axis, 1
  %is_last = icmp eq i64 %next_axis, %rank
  br i1 %is_last, label %judge, label %count
judge:
  %has_many = icmp sge i64 %elements, $MANY_ELEMENTS
  %widest = select i1 %has_many, i64 $WIDEST_ROW, i64 %widest_of_few
  %first_digit = select i1 %has_many, i64 $AXIS_RADIX, i64 0
  %width = call i64 @short_size(ptr %sizes, i64 %axis, i64 %widest)
  %is_short = icmp ne i64 %width, 0
  br i1 %is_short, label %short, label %none
short:
  %above = sub i64 %axis, 1
  %height = call i64 @short_size(ptr %sizes, i64 %above, i64 %widest)
  %two_digits = add i64 %first_digit, %height
  %shifted = mul i64 %two_digits, $AXIS_RADIX
  %digits = add i64 %shifted, %width
  ret i64 %digits
none:
  %alone = mul i64 %first_digit, $AXIS_RADIX
  ret i64 %alone
}

; The size of an axis, or 0 if it is long or there is no such axis.
define internal i64 @short_size(ptr %sizes, i64 %axis, i64 %widest) {
  %exists = icmp sge i64 %axis, 0
  br i1 %exists, label %measure, label %none
measure:
  %size = call i64 @item(ptr %sizes, i64 %axis)
  %is_short = icmp sle i64 %size, %widest
  %found = select i1 %is_short, i64 %size, i64 0
  ret i64 %found
none:
  ret i64 0
}

; The twin of `layout_of` in `arrays.py`.
define internal i64 @layout_class(ptr %guard, ptr %array) {
  %is_row_major = call i1 @has_flag(ptr %array, i32 $C_CONTIGUOUS)
  br i1 %is_row_major, label %row_major, label %not_row_major
row_major:
  ret i64 $ROW_MAJOR
not_row_major:
  %is_column_major = call i1 @has_flag(ptr %array, i32 $F_CONTIGUOUS)
  br i1 %is_column_major, label %column_major, label %strided
column_major:
  ret i64 $COLUMN_MAJOR
strided:
  %rank = load i64, ptr %guard->Guard.length
  %parts = load i64, ptr %guard->Guard.parts
  %shift = load i64, ptr %guard->Guard.part_shift
  %element_bytes = shl i64 %parts, %shift
  %sizes = load ptr, ptr %array->NumPyArray.sizes
  %strides = load ptr, ptr %array->NumPyArray.strides
  br label %next
next:
  %previous = phi i64 [%rank, %strided], [%axis, %look]
  %axis = sub i64 %previous, 1
  %is_end = icmp eq i64 %axis, $NO_UNIT_AXIS
  br i1 %is_end, label %done, label %look
look:
  %size = call i64 @item(ptr %sizes, i64 %axis)
  %stride = call i64 @item(ptr %strides, i64 %axis)
  %does_step = icmp sgt i64 %size, 1
  %is_dense = icmp eq i64 %stride, %element_bytes
  %is_unit = and i1 %does_step, %is_dense
  br i1 %is_unit, label %done, label %next
done:
  ret i64 %axis
}

define internal i1 @has_flag(ptr %array, i32 %flag) {
  %flags = load i32, ptr %array->NumPyArray.flags
  %masked = and i32 %flags, %flag
  %is_set = icmp ne i32 %masked, 0
  ret i1 %is_set
}

define internal i64 @item(ptr %items, i64 %index) {
  %place = getelementptr i64, ptr %items, i64 %index
  %item = load i64, ptr %place
  ret i64 %item
}
