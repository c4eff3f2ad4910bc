; `arr_resize`: a block for an array whose length is not known yet.
;
; A small one is copied. A large one moves, once, to the bottom of a chunk. There it grows into the
; free block above it, and then the chunk itself grows, if the system can move pages.

define ptr @arr_resize(ptr %context, ptr %old, i64 %used, i64 %bytes) {
  %is_null = icmp eq ptr %old, null
  %is_small = icmp ult i64 %bytes, $HUGE_CHUNK
  %is_plain = and i1 %is_null, %is_small
  br i1 %is_plain, label %allocate, label %replace
allocate:
  %first = tail call ptr @arr_allocate(ptr %context, i64 %bytes)
  ret ptr %first
replace:
  %data = tail call ptr @replace_block(ptr %context, ptr %old, i64 %used, i64 %bytes)
  ret ptr %data
}

define internal ptr @replace_block(ptr %context, ptr %old, i64 %used, i64 %bytes) noinline {
entry:
  %with_header = add i64 %bytes, $HEADER
  %size = call i64 @round_up(i64 %with_header, i64 $ALIGNMENT)
  %is_huge = icmp uge i64 %bytes, $HUGE_CHUNK
  %is_possible = icmp ult i64 %bytes, $ABSURD
  %is_large = and i1 %is_huge, %is_possible
  %is_null = icmp eq ptr %old, null
  br i1 %is_large, label %large, label %anywhere
anywhere:
  %any = call ptr @arr_allocate(ptr %context, i64 %bytes)
  br label %judge
large:
  br i1 %is_null, label %at_a_bottom, label %in_place
in_place:
  %grown = call ptr @grow_in_place(ptr %context, ptr %old, i64 %size)
  %has_grown = icmp ne ptr %grown, null
  br i1 %has_grown, label %done, label %at_a_bottom
at_a_bottom:
  %lowest = call ptr @allocate_lowest(ptr %context, i64 %size)
  br label %judge
judge:
  %new = phi ptr [%any, %anywhere], [%lowest, %at_a_bottom]
  %is_missing = icmp eq ptr %new, null
  %is_over = or i1 %is_missing, %is_null
  br i1 %is_over, label %done, label %move
move:
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 %used, i1 false)
  call void @arr_release(ptr %context, ptr %old)
  br label %done
done:
  %data = phi ptr [%grown, %in_place], [%new, %judge], [%new, %move]
  ret ptr %data
}

; The data of a block of `size` bytes at the bottom of a chunk, or null.
define internal ptr @allocate_lowest(ptr %context, i64 %size) noinline {
entry:
  %first = load ptr, ptr %context->Context.free_blocks
  br label %search
search:
  %candidate = phi ptr [%first, %entry], [%next, %measure]
  %is_end = icmp eq ptr %candidate, null
  br i1 %is_end, label %grow, label %measure
measure:
  %room = load i64, ptr %candidate->Block.size
  %size_below = load i64, ptr %candidate->Block.size_below
  %next = load ptr, ptr %candidate->Block.next
  %fits = icmp uge i64 %room, %size
  %is_lowest = icmp eq i64 %size_below, 0
  %suits = and i1 %fits, %is_lowest
  br i1 %suits, label %take, label %search
grow:
  %fresh = call ptr @grow_arena(ptr %context, i64 %size)
  %is_missing = icmp eq ptr %fresh, null
  br i1 %is_missing, label %refuse, label %take
take:
  %block = phi ptr [%candidate, %measure], [%fresh, %grow]
  %span = load i64, ptr %block->Block.size
  call void @unlink_block(ptr %block)
  %data = call ptr @occupy(ptr %context, ptr %block, i64 %span, i64 0, i64 %size)
  ret ptr %data
refuse:
  ret ptr null
}

; The block's data once it has `size` bytes, or null if that takes a copy. So does shrinking, which
; is meant to leave the chunk empty.
define internal ptr @grow_in_place(ptr %context, ptr %old, i64 %size) noinline {
entry:
  %block = getelementptr i8, ptr %old, i64 -$HEADER
  %old_size = load i64, ptr %block->Block.size
  %above = getelementptr i8, ptr %block, i64 %old_size
  %shrinks = icmp ult i64 %size, %old_size
  br i1 %shrinks, label %refuse, label %look_above
look_above:
  %above_is_free = call i1 @is_free(ptr %above)
  br i1 %above_is_free, label %absorb, label %measure
absorb:
  call void @unlink_block(ptr %above)
  %size_above = load i64, ptr %above->Block.size
  %joined = add i64 %old_size, %size_above
  br label %measure
measure:
  %span = phi i64 [%old_size, %look_above], [%joined, %absorb]
  %fits = icmp uge i64 %span, %size
  br i1 %fits, label %stay, label %stretch
stay:
  %same = call ptr @occupy(ptr %context, ptr %block, i64 %span, i64 %old_size, i64 %size)
  ret ptr %same
stretch:
  %moved = call ptr @stretch_chunk(ptr %context, ptr %block, i64 %span, i64 %size)
  %has_failed = icmp eq ptr %moved, null
  br i1 %has_failed, label %put_back, label %move
move:
  %room = load i64, ptr %moved->Block.size
  %data = call ptr @occupy(ptr %context, ptr %moved, i64 %room, i64 %old_size, i64 %size)
  ret ptr %data
put_back:
  call ptr @occupy(ptr %context, ptr %block, i64 %span, i64 %old_size, i64 %old_size)
  br label %refuse
refuse:
  ret ptr null
}

; If the `span` bytes at `block` are a whole chunk's, makes them one block of at least `size`,
; which may be elsewhere. Or else null.
define internal ptr @stretch_chunk(ptr %context, ptr %block, i64 %span, i64 %size) {
entry:
  %start = getelementptr i8, ptr %block, i64 -$FIRST_BLOCK
  %old_length = add i64 %span, $CHUNK_OVERHEAD
  %head = getelementptr i8, ptr %context->Context.chunks, i64 0
  br label %search
search:
  %link = phi ptr [%head, %entry], [%onward, %compare]
  %chunk = load ptr, ptr %link
  %is_end = icmp eq ptr %chunk, null
  br i1 %is_end, label %refuse, label %compare
compare:
  %length = load i64, ptr %chunk->Chunk.size
  %onward = getelementptr i8, ptr %chunk->Chunk.next, i64 0
  %starts_there = icmp eq ptr %chunk, %start
  %ends_there = icmp eq i64 %length, %old_length
  %is_whole = and i1 %starts_there, %ends_there
  br i1 %is_whole, label %remap, label %search
remap:
  %needed = add i64 %size, $CHUNK_OVERHEAD
  %new_length = call i64 @round_up(i64 %needed, i64 $HUGE_PAGE)
  %moved = call ptr @remap(ptr %chunk, i64 %old_length, i64 %new_length)
  %has_failed = icmp eq ptr %moved, null
  br i1 %has_failed, label %refuse, label %adopt
adopt:
  call i32 @madvise(ptr %moved, i64 %new_length, i32 $HUGE_PAGE_ADVICE)
  store ptr %moved, ptr %link
  store i64 %new_length, ptr %moved->Chunk.size
  %change = sub i64 %new_length, %old_length
  call i64 @increase(ptr %context->Context.held, i64 %change)
  %whole = call ptr @one_block(ptr %moved)
  ret ptr %whole
refuse:
  ret ptr null
}

; Of the `span` bytes at `block`, which are on no list and of which `old_size` were live, the first
; `size` become a block with one owner, and the rest a free one. Gives the data.
define internal ptr @occupy(ptr %context, ptr %block, i64 %span, i64 %old_size, i64 %size) {
  store i64 1, ptr %block->Block.owners
  call void @resize(ptr %block, i64 %size)
  %change = sub i64 %size, %old_size
  %live = call i64 @increase(ptr %context->Context.live, i64 %change)
  call void @raise_to(ptr %context->Context.peak, i64 %live)
  %left = sub i64 %span, %size
  %is_exact = icmp eq i64 %left, 0
  br i1 %is_exact, label %done, label %split
split:
  %rest = getelementptr i8, ptr %block, i64 %size
  call void @resize(ptr %rest, i64 %left)
  call void @link_block(ptr %context, ptr %rest)
  br label %done
done:
  %data = getelementptr i8, ptr %block, i64 $HEADER
  ret ptr %data
}
