; The plainest entry point: results go to memory that the caller offers, or else to blocks from
; libc.

; One for each flattened result. A scalar's is all zeros.
record Buffer {
  i64 rank
  i64 item_bytes
  ptr sizes                         ; receives the result's sizes
  ptr block                         ; receives memory to be given back with `free`, or stays null
  ptr offered                       ; or null
  ptr offered_sizes
}

record BufferEntryPoint {
  %EntryPoint entry_point
  ptr buffers
}

; As `arr_call`. A call that fails leaves no blocks.
define i32 @arr_call_into(ptr %code, ptr %buffers, i64 %result_count, ptr %arguments, ptr %results,
                          ptr %failure) {
entry:
  %entry_point = alloca %BufferEntryPoint
  store %EntryPoint { ptr @supply_buffer, ptr @never_stop }, ptr %entry_point->BufferEntryPoint.entry_point
  store ptr %buffers, ptr %entry_point->BufferEntryPoint.buffers
  %status = call i32 @arr_call(ptr %code, ptr %entry_point, ptr %arguments, ptr %results, ptr %failure)
  %is_ok = icmp eq i32 %status, $OK
  br i1 %is_ok, label %done, label %next
next:
  %position = phi i64 [0, %entry], [%next_position, %drop]
  %is_end = icmp eq i64 %position, %result_count
  br i1 %is_end, label %done, label %drop
drop:
  %buffer = getelementptr %Buffer, ptr %buffers, i64 %position
  call void @drop_block(ptr %buffer)
  %next_position = add i64 %position, 1
  br label %next
done:
  ret i32 %status
}

; `EntryPoint.attend`.
define internal i32 @never_stop(ptr %entry_point) {
  ret i32 $OK
}

; `EntryPoint.result`. A result of another shape than was offered for also gets a block: the code is
; then about to fail, and says why better than the entry point could.
define internal ptr @supply_buffer(ptr %entry_point, i64 %position, ptr %sizes) {
  %buffers = load ptr, ptr %entry_point->BufferEntryPoint.buffers
  %buffer = getelementptr %Buffer, ptr %buffers, i64 %position
  %rank = load i64, ptr %buffer->Buffer.rank
  %recorded = load ptr, ptr %buffer->Buffer.sizes
  %length = mul i64 %rank, 8
  call void @llvm.memcpy.p0.p0.i64(ptr %recorded, ptr %sizes, i64 %length, i1 false)
  %offered = load ptr, ptr %buffer->Buffer.offered
  %has_offer = icmp ne ptr %offered, null
  br i1 %has_offer, label %compare, label %measure
compare:
  %fits = call i1 @has_offered_shape(ptr %buffer)
  br i1 %fits, label %accept, label %measure
accept:
  ret ptr %offered
measure:
  %bytes = call i64 @buffer_bytes(ptr %buffer, ptr %sizes)
  %is_absurd = icmp uge i64 %bytes, $ABSURD
  br i1 %is_absurd, label %refuse, label %allocate
refuse:
  ret ptr null
allocate:
  ; libc may answer a request for nothing with null, which would mean failure.
  %some = call i64 @llvm.smax.i64(i64 %bytes, i64 1)
  %block = call ptr @bulk_memory(i64 %some)
  store ptr %block, ptr %buffer->Buffer.block
  ret ptr %block
}

; Memory for an array, to be given back with `free`, or null.
define internal ptr @bulk_memory(i64 %bytes) {
  %is_huge = icmp uge i64 %bytes, $HUGE_CHUNK
  %alignment = select i1 %is_huge, i64 $HUGE_PAGE, i64 $ALIGNMENT
  %memory = call ptr @aligned_memory(i64 %alignment, i64 %bytes)
  %is_present = icmp ne ptr %memory, null
  %wants_huge_pages = and i1 %is_huge, %is_present
  br i1 %wants_huge_pages, label %advise, label %done
advise:
  call i32 @madvise(ptr %memory, i64 %bytes, i32 $HUGE_PAGE_ADVICE)
  br label %done
done:
  ret ptr %memory
}

; Two arrays without elements count as alike, since an inner size that cannot be computed is 0.
define internal i1 @has_offered_shape(ptr %buffer) {
  %rank = load i64, ptr %buffer->Buffer.rank
  %sizes = load ptr, ptr %buffer->Buffer.sizes
  %offered_sizes = load ptr, ptr %buffer->Buffer.offered_sizes
  %length = mul i64 %rank, 8
  %difference = call i32 @memcmp(ptr %sizes, ptr %offered_sizes, i64 %length)
  %is_same = icmp eq i32 %difference, 0
  br i1 %is_same, label %same, label %weigh
same:
  ret i1 true
weigh:
  %bytes = call i64 @buffer_bytes(ptr %buffer, ptr %sizes)
  %offered_bytes = call i64 @buffer_bytes(ptr %buffer, ptr %offered_sizes)
  %either = or i64 %bytes, %offered_bytes
  %both_are_empty = icmp eq i64 %either, 0
  ret i1 %both_are_empty
}

define internal i64 @buffer_bytes(ptr %buffer, ptr %sizes) {
  %rank = load i64, ptr %buffer->Buffer.rank
  %item_bytes = load i64, ptr %buffer->Buffer.item_bytes
  %bytes = call i64 @array_bytes(ptr %sizes, i64 %rank, i64 %item_bytes)
  ret i64 %bytes
}

; The bytes in an array, or -1 if a size is negative or their product overflows.
define internal i64 @array_bytes(ptr %sizes, i64 %rank, i64 %item_bytes) {
entry:
  br label %next
next:
  %axis = phi i64 [0, %entry], [%next_axis, %multiply]
  %bytes = phi i64 [%item_bytes, %entry], [%product, %multiply]
  %is_end = icmp eq i64 %axis, %rank
  br i1 %is_end, label %done, label %multiply
multiply:
  %place = getelementptr i64, ptr %sizes, i64 %axis
  %size = load i64, ptr %place
  %outcome = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %bytes, i64 %size)
  %product = extractvalue { i64, i1 } %outcome, 0
  %overflows = extractvalue { i64, i1 } %outcome, 1
  %is_negative = icmp slt i64 %size, 0
  %is_invalid = or i1 %overflows, %is_negative
  %next_axis = add i64 %axis, 1
  br i1 %is_invalid, label %refuse, label %next
refuse:
  ret i64 -1
done:
  ret i64 %bytes
}

define internal void @drop_block(ptr %buffer) {
  %block = load ptr, ptr %buffer->Buffer.block
  call void @free(ptr %block)
  store ptr null, ptr %buffer->Buffer.block
  ret void
}
