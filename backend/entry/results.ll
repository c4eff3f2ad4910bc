; From result slots and arrays to Python objects.

const MAKE_ARRAY = 0
const MAKE_BOOL = 1
const MAKE_INT = 2
const MAKE_WORD = 3
const MAKE_FLOAT = 4
const MAKE_COMPLEX = 5
const MAKE_NUMPY_SCALAR = 6
const MAKE_NUMPY_COMPLEX = 7
const MAKE_TUPLE = 8
const MAKE_TRANSPOSED = 9           ; an array that was made with its axes in another order

@transpose = private constant [10 x i8] c"transpose\00"
@one_object = private constant [2 x i8] c"O\00"

record Recipe {
  i64 maker
  i64 position                      ; an array's flattened parameter, or a scalar's first slot
  i64 length                        ; an array's rank, or a tuple's length
  ptr type                          ; a NumPy dtype, a named tuple's class, axes, or null
  ptr fields                        ; a Recipe for each field of a tuple
  i64 element_bytes                 ; of an array
}

; `EntryPoint.result`: the caller's own array if it has the right shape, or else a new one.
define internal ptr @supply_array(ptr %call, i64 %position, ptr %sizes) {
entry:
  call void @take_gil(ptr %call)
  %routine = load ptr, ptr %call->Call.routine
  %recipes = load ptr, ptr %routine->Routine.recipes
  %recipe = getelementptr %Recipe, ptr %recipes, i64 %position
  %rank = load i64, ptr %recipe->Recipe.length
  %output = call ptr @suitable_output(ptr %call, i64 %position, i64 %rank, ptr %sizes)
  %has_output = icmp ne ptr %output, null
  br i1 %has_output, label %borrow, label %make
borrow:
  call void @Py_IncRef(ptr %output)
  br label %keep
make:
  %fresh = call ptr @new_array(ptr %recipe, ptr %sizes)
  %is_missing = icmp eq ptr %fresh, null
  br i1 %is_missing, label %refuse, label %keep
keep:
  %array = phi ptr [%output, %borrow], [%fresh, %make]
  %arrays = load ptr, ptr %call->Call.arrays
  %place = getelementptr ptr, ptr %arrays, i64 %position
  store ptr %array, ptr %place
  %data = load ptr, ptr %array->NumPyArray.data
  ret ptr %data
refuse:
  ; The code goes on to return OUT_OF_MEMORY, which becomes an error of the language.
  ret ptr null
}

; Python has checked all about an output but its shape, which is only known now.
define internal ptr @suitable_output(ptr %call, i64 %position, i64 %rank, ptr %sizes) {
  %outputs = load ptr, ptr %call->Call.outputs
  %has_outputs = icmp ne ptr %outputs, null
  br i1 %has_outputs, label %look, label %none
look:
  %place = getelementptr ptr, ptr %outputs, i64 %position
  %output = load ptr, ptr %place
  %is_none = icmp eq ptr %output, @_Py_NoneStruct
  br i1 %is_none, label %none, label %compare
compare:
  %output_sizes = load ptr, ptr %output->NumPyArray.sizes
  %bytes = mul i64 %rank, 8
  %difference = call i32 @memcmp(ptr %output_sizes, ptr %sizes, i64 %bytes)
  %shapes_agree = icmp eq i32 %difference, 0
  br i1 %shapes_agree, label %suitable, label %none
suitable:
  ret ptr %output
none:
  ret ptr null
}

define internal void @drop_arrays(ptr %arrays, i64 %count) {
entry:
  br label %next
next:
  %position = phi i64 [0, %entry], [%next_position, %drop]
  %is_end = icmp eq i64 %position, %count
  br i1 %is_end, label %done, label %drop
drop:
  %place = getelementptr ptr, ptr %arrays, i64 %position
  %array = load ptr, ptr %place
  call void @Py_DecRef(ptr %array)
  %next_position = add i64 %position, 1
  br label %next
done:
  ret void
}

; A new reference, or null with an exception set.
define internal ptr @make_result(ptr %recipe, ptr %slots, ptr %arrays) {
  %maker = load i64, ptr %recipe->Recipe.maker
  %position = load i64, ptr %recipe->Recipe.position
  switch i64 %maker, label %scalar [i64 $MAKE_ARRAY, label %array
                                    i64 $MAKE_TRANSPOSED, label %transposed
                                    i64 $MAKE_TUPLE, label %tuple]
array:
  %place = getelementptr ptr, ptr %arrays, i64 %position
  %supplied = load ptr, ptr %place
  call void @Py_IncRef(ptr %supplied)
  ret ptr %supplied
transposed:
  %kept = getelementptr ptr, ptr %arrays, i64 %position
  %stored = load ptr, ptr %kept
  %axes = load ptr, ptr %recipe->Recipe.type
  %view = call ptr (ptr, ptr, ptr, ...) @PyObject_CallMethod(ptr %stored, ptr @transpose,
                                                             ptr @one_object, ptr %axes)
  ret ptr %view
tuple:
  %product = call ptr @make_tuple(ptr %recipe, ptr %slots, ptr %arrays)
  ret ptr %product
scalar:
  %slot = getelementptr i64, ptr %slots, i64 %position
  %number = call ptr @make_scalar(ptr %recipe, ptr %slot)
  ret ptr %number
}

define internal ptr @make_scalar(ptr %recipe, ptr %slot) {
  %maker = load i64, ptr %recipe->Recipe.maker
  %bits = load i64, ptr %slot
  %real = bitcast i64 %bits to double
  %second_slot = getelementptr i64, ptr %slot, i64 1
  switch i64 %maker, label %numpy [i64 $MAKE_BOOL, label %bool
                                   i64 $MAKE_INT, label %int
                                   i64 $MAKE_WORD, label %word
                                   i64 $MAKE_FLOAT, label %float
                                   i64 $MAKE_COMPLEX, label %complex
                                   i64 $MAKE_NUMPY_COMPLEX, label %close_gap]
bool:
  %byte = and i64 %bits, 255
  %as_bool = call ptr @PyBool_FromLong(i64 %byte)
  ret ptr %as_bool
int:
  %as_int = call ptr @PyLong_FromLongLong(i64 %bits)
  ret ptr %as_int
word:
  %as_word = call ptr @PyLong_FromUnsignedLongLong(i64 %bits)
  ret ptr %as_word
float:
  %as_float = call ptr @PyFloat_FromDouble(double %real)
  ret ptr %as_float
complex:
  %imaginary = load double, ptr %second_slot
  %as_complex = call ptr @PyComplex_FromDoubles(double %real, double %imaginary)
  ret ptr %as_complex
close_gap:
  ; The two Floats have a slot each, and NumPy wants them side by side.
  %second_part = load float, ptr %second_slot
  %beside_first = getelementptr float, ptr %slot, i64 1
  store float %second_part, ptr %beside_first
  br label %numpy
numpy:
  %dtype = load ptr, ptr %recipe->Recipe.type
  %as_numpy = call ptr @PyArray_Scalar(ptr %slot, ptr %dtype, ptr null)
  ret ptr %as_numpy
}

define internal ptr @make_tuple(ptr %recipe, ptr %slots, ptr %arrays) noinline {
entry:
  %count = load i64, ptr %recipe->Recipe.length
  %fields = load ptr, ptr %recipe->Recipe.fields
  %tuple = call ptr @PyTuple_New(i64 %count)
  %is_missing = icmp eq ptr %tuple, null
  br i1 %is_missing, label %failed, label %next
next:
  %index = phi i64 [0, %entry], [%next_index, %insert]
  %is_end = icmp eq i64 %index, %count
  br i1 %is_end, label %filled, label %make
make:
  %field_recipe = getelementptr %Recipe, ptr %fields, i64 %index
  %field = call ptr @make_result(ptr %field_recipe, ptr %slots, ptr %arrays)
  %has_failed = icmp eq ptr %field, null
  br i1 %has_failed, label %failed, label %insert
insert:
  call i32 @PyTuple_SetItem(ptr %tuple, i64 %index, ptr %field)
  %next_index = add i64 %index, 1
  br label %next
filled:
  %class = load ptr, ptr %recipe->Recipe.type
  %is_plain = icmp eq ptr %class, null
  br i1 %is_plain, label %plain, label %named
plain:
  ret ptr %tuple
named:
  %record = call ptr @PyObject_CallObject(ptr %class, ptr %tuple)
  call void @Py_DecRef(ptr %tuple)
  ret ptr %record
failed:
  call void @Py_DecRef(ptr %tuple)
  ret ptr null
}
