; A large result lies in one of the arena's chunks, and gives it back to the shelf when it goes.
;
; libc would map fresh pages for each, and clearing those takes the system longer than most kernels
; take to fill them. NumPy lets an array have its own allocator (NEP 49), so the result is still an
; ordinary array that owns its data.

record Handler {
  [127 x i8] name
  i8 version
  ptr context
  ptr malloc
  ptr calloc
  ptr realloc
  ptr free
}

@handler = internal global %Handler {
  [127 x i8] zeroinitializer, i8 1, ptr null,
  ptr @result_malloc, ptr @result_calloc, ptr @result_realloc, ptr @result_free
}
@handler_name = private constant [8 x i8] c"arrlang\00"
@capsule_name = private constant [12 x i8] c"mem_handler\00"
@capsule = internal global ptr null

; Once, with the GIL.
define void @arr_prepare_results() {
  call void @llvm.memcpy.p0.p0.i64(ptr @handler, ptr @handler_name, i64 8, i1 false)
  %capsule = call ptr @PyCapsule_New(ptr @handler, ptr @capsule_name, ptr null)
  store ptr %capsule, ptr @capsule
  ret void
}

; A new array, or null. An allocator that the user has chosen stays.
define internal ptr @new_array(ptr %recipe, ptr %sizes) {
entry:
  %rank = load i64, ptr %recipe->Recipe.length
  %element_bytes = load i64, ptr %recipe->Recipe.element_bytes
  br label %multiply
multiply:
  %axis = phi i64 [0, %entry], [%next_axis, %multiply]
  %so_far = phi i64 [%element_bytes, %entry], [%bytes, %multiply]
  %size = call i64 @item(ptr %sizes, i64 %axis)
  %bytes = mul i64 %so_far, %size
  %next_axis = add i64 %axis, 1
  %goes_on = icmp ult i64 %next_axis, %rank
  br i1 %goes_on, label %multiply, label %judge
judge:
  %is_large = icmp sge i64 %bytes, $SMALLEST_CHUNK
  br i1 %is_large, label %ask, label %plain
ask:
  %current = call ptr @PyDataMem_GetHandler()
  call void @Py_DecRef(ptr %current)
  %default = load ptr, ptr @PyDataMem_DefaultHandler
  %is_default = icmp eq ptr %current, %default
  br i1 %is_default, label %warm, label %plain
warm:
  %capsule = load ptr, ptr @capsule
  call void @use_handler(ptr %capsule)
  %large = call ptr @empty_array(ptr %recipe, ptr %sizes)
  call void @use_handler(ptr %default)
  ret ptr %large
plain:
  %array = call ptr @empty_array(ptr %recipe, ptr %sizes)
  ret ptr %array
}

define internal ptr @empty_array(ptr %recipe, ptr %sizes) {
  %dtype = load ptr, ptr %recipe->Recipe.type
  %rank = load i64, ptr %recipe->Recipe.length
  %narrow_rank = trunc i64 %rank to i32
  call void @Py_IncRef(ptr %dtype)  ; NumPy takes this reference over
  %array = call ptr @PyArray_NewFromDescr(ptr @PyArray_Type, ptr %dtype, i32 %narrow_rank,
                                          ptr %sizes, ptr null, ptr null, i32 0, ptr null)
  %is_missing = icmp eq ptr %array, null
  br i1 %is_missing, label %refuse, label %done
refuse:
  call void @PyErr_Clear()
  br label %done
done:
  ret ptr %array
}

define internal void @use_handler(ptr %handler) {
  %before = call ptr @PyDataMem_SetHandler(ptr %handler)
  call void @Py_DecRef(ptr %before)
  ret void
}

; A result may live long, so it takes no chunk that is much larger than itself.
define internal ptr @result_malloc(ptr %context, i64 %bytes) {
  %is_absurd = icmp uge i64 %bytes, $ABSURD
  br i1 %is_absurd, label %refuse, label %obtain
obtain:
  %needed = add i64 %bytes, $ALIGNMENT
  %eighth = lshr i64 %needed, 3
  %roomy = add i64 %needed, %eighth
  %is_huge = icmp uge i64 %needed, $HUGE_CHUNK
  %step = select i1 %is_huge, i64 $HUGE_PAGE, i64 $SMALLEST_CHUNK
  %most = call i64 @round_up(i64 %roomy, i64 %step)
  %chunk = call ptr @obtain_chunk(i64 %needed, i64 %needed, i64 %most)
  %is_missing = icmp eq ptr %chunk, null
  br i1 %is_missing, label %refuse, label %done
done:
  %data = getelementptr i8, ptr %chunk, i64 $ALIGNMENT
  ret ptr %data
refuse:
  ret ptr null
}

; NumPy has checked that the product fits.
define internal ptr @result_calloc(ptr %context, i64 %count, i64 %each) {
  %bytes = mul i64 %count, %each
  %data = call ptr @result_malloc(ptr %context, i64 %bytes)
  %is_missing = icmp eq ptr %data, null
  br i1 %is_missing, label %done, label %clear
clear:
  call void @llvm.memset.p0.i64(ptr %data, i8 0, i64 %bytes, i1 false)
  br label %done
done:
  ret ptr %data
}

define internal ptr @result_realloc(ptr %context, ptr %old, i64 %bytes) {
  %new = call ptr @result_malloc(ptr %context, i64 %bytes)
  %is_missing = icmp eq ptr %new, null
  %is_first = icmp eq ptr %old, null
  %is_over = or i1 %is_missing, %is_first
  br i1 %is_over, label %done, label %move
move:
  %chunk = getelementptr i8, ptr %old, i64 -$ALIGNMENT
  %size = load i64, ptr %chunk->Chunk.size
  %room = sub i64 %size, $ALIGNMENT
  %kept = call i64 @llvm.smin.i64(i64 %room, i64 %bytes)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 %kept, i1 false)
  call void @shelve(ptr %chunk)
  br label %done
done:
  ret ptr %new
}

define internal void @result_free(ptr %context, ptr %data, i64 %bytes) {
  %is_null = icmp eq ptr %data, null
  br i1 %is_null, label %done, label %give_back
give_back:
  %chunk = getelementptr i8, ptr %data, i64 -$ALIGNMENT
  call void @shelve(ptr %chunk)
  br label %done
done:
  ret void
}
