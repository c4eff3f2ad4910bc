; What the entry takes from CPython and NumPy. The records are the beginnings of their objects.
; `interpreter.py` measures the head that they share, and checks each of their fields.

record PyObject {
  [$WORDS_BEFORE_TYPE x i64] references
  ptr type
  i64 value                         ; of a float, a complex or any NumPy scalar
}

record PyType {
  [$WORDS_BEFORE_TYPE x i64] references
  [6 x i64] head
  i64 vectorcall_offset
}

record NumPyArray {
  [$WORDS_BEFORE_TYPE x i64] references
  ptr type
  ptr data
  i32 rank
  ptr sizes
  ptr strides                       ; in bytes
  ptr base
  ptr dtype
  i32 flags
}

record NumPyDType {
  [$WORDS_BEFORE_TYPE x i64] references
  ptr type
  ptr scalar_type
  i8 kind
  i8 letter
  i8 byte_order
  i8 flags
  i32 number
}

const C_CONTIGUOUS = 0x1
const F_CONTIGUOUS = 0x2
const ALIGNED = 0x100
const BIG_ENDIAN = 0x3e             ; '>'
const ARGUMENT_COUNT_MASK = 0x7fff_ffff_ffff_ffff

@_Py_NoneStruct = external global i8
@PyArray_Type = external global i8
@PyDataMem_DefaultHandler = external global ptr

declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)        ; takes null
declare ptr @PyObject_GetAttrString(ptr, ptr)
declare ptr @PyObject_Vectorcall(ptr, ptr, i64, ptr)
declare ptr @PyObject_CallObject(ptr, ptr)
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare i32 @PyObject_IsTrue(ptr)
declare void @PyErr_Clear()
declare ptr @PyErr_NoMemory()
declare i32 @PyErr_CheckSignals()
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i64 @PyThread_get_thread_ident()

declare i64 @PyLong_AsLongLongAndOverflow(ptr, ptr)
declare ptr @PyLong_FromLongLong(i64)
declare ptr @PyLong_FromUnsignedLongLong(i64)
declare ptr @PyBool_FromLong(i64)
declare ptr @PyFloat_FromDouble(double)
declare ptr @PyComplex_FromDoubles(double, double)
declare ptr @PyCapsule_New(ptr, ptr, ptr)
declare ptr @PyTuple_New(i64)
declare i64 @PyTuple_Size(ptr)
declare ptr @PyObject_CallMethod(ptr, ptr, ptr, ...)
declare ptr @PyTuple_GetItem(ptr, i64)
declare i32 @PyTuple_SetItem(ptr, i64, ptr)

declare ptr @PyArray_NewFromDescr(ptr, ptr, i32, ptr, ptr, ptr, i32, ptr)
declare ptr @PyArray_Scalar(ptr, ptr, ptr)
declare ptr @PyDataMem_GetHandler()
declare ptr @PyDataMem_SetHandler(ptr)

