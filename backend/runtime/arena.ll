; The hot arena: the memory of intermediate arrays, private to one context.
;
; A chunk (see `chunks.ll`) is tiled by blocks, and ends in a header that is never free:
;
;     | Chunk | Block: free ................ | Block: data | Block: data | end |
;
; Allocation cuts a block off the top of the first free block that is large enough, and release
; merges a block with its free neighbours. A row that is made and dropped in a loop thus moves
; one boundary down and up again, and touches no list. One free list is enough, because arrays
; hold no arrays: a program has no more live blocks than variables, and so as few holes.

const HEADER = 24                   ; a Block up to its data
const FIRST_BLOCK = 40              ; from a chunk's start, so that data is aligned
const CHUNK_OVERHEAD = 64           ; FIRST_BLOCK, and the header at the end
const SPARE_ROOM = 0x100_0000       ; 16 MiB, and an eighth of its block: a new chunk's most
const ABSURD = 0x8000_0000_0000     ; more than an address space

record Block {
  i64 size                          ; with the header; a multiple of ALIGNMENT
  i64 size_below                    ; 0 in a chunk's first block
  i64 owners                        ; 0 when free
  ptr next                          ; the data starts here; a free block keeps its links in it
  ptr link                          ; the pointer that points at this free block
}

define ptr @arr_allocate(ptr %context, i64 %bytes) {
entry:
  %with_header = add i64 %bytes, $HEADER
  %size = call i64 @round_up(i64 %with_header, i64 $ALIGNMENT)
  %first = load ptr, ptr %context->Context.free_blocks
  %is_absurd = icmp uge i64 %bytes, $ABSURD
  br i1 %is_absurd, label %refuse, label %search
search:
  %candidate = phi ptr [%first, %entry], [%next, %advance]
  %is_end = icmp eq ptr %candidate, null
  br i1 %is_end, label %grow, label %measure
measure:
  %room = load i64, ptr %candidate->Block.size
  %fits = icmp uge i64 %room, %size
  br i1 %fits, label %take, label %advance
advance:
  %next = load ptr, ptr %candidate->Block.next
  br label %search
grow:
  %fresh = call ptr @grow_arena(ptr %context, i64 %size)
  %is_missing = icmp eq ptr %fresh, null
  br i1 %is_missing, label %refuse, label %take
take:
  %free = phi ptr [%candidate, %measure], [%fresh, %grow]
  %block = call ptr @cut(ptr %free, i64 %size)
  store i64 1, ptr %block->Block.owners
  %live = call i64 @increase(ptr %context->Context.live, i64 %size)
  call void @raise_to(ptr %context->Context.peak, i64 %live)
  %data = getelementptr i8, ptr %block, i64 $HEADER
  ret ptr %data
refuse:
  ret ptr null
}

define void @arr_release(ptr %context, ptr %data) {
  %is_null = icmp eq ptr %data, null
  br i1 %is_null, label %done, label %count
count:
  %block = getelementptr i8, ptr %data, i64 -$HEADER
  %owners = load i64, ptr %block->Block.owners
  %is_last = icmp eq i64 %owners, 1
  br i1 %is_last, label %free, label %leave
leave:
  call i64 @increase(ptr %block->Block.owners, i64 -1)
  br label %done
free:
  %size = load i64, ptr %block->Block.size
  %change = sub i64 0, %size
  call i64 @increase(ptr %context->Context.live, i64 %change)
  call void @merge(ptr %context, ptr %block, i64 %size)
  br label %done
done:
  ret void
}

; The top `size` bytes of a free block, as a block that is on no list.
define internal ptr @cut(ptr %free, i64 %size) {
  %room = load i64, ptr %free->Block.size
  %left = sub i64 %room, %size
  %is_exact = icmp eq i64 %left, 0
  br i1 %is_exact, label %whole, label %split
whole:
  call void @unlink_block(ptr %free)
  ret ptr %free
split:
  %block = getelementptr i8, ptr %free, i64 %left
  call void @resize(ptr %free, i64 %left)
  call void @resize(ptr %block, i64 %size)
  ret ptr %block
}

; Frees a block, as one with whichever of its neighbours are free.
define internal void @merge(ptr %context, ptr %block, i64 %size) {
entry:
  %above = getelementptr i8, ptr %block, i64 %size
  %above_is_free = call i1 @is_free(ptr %above)
  br i1 %above_is_free, label %absorb, label %look_below
absorb:
  call void @unlink_block(ptr %above)
  %size_above = load i64, ptr %above->Block.size
  %joined = add i64 %size, %size_above
  br label %look_below
look_below:
  ; Below a chunk's first block lies that block itself, which still has its owner.
  %upper = phi i64 [%size, %entry], [%joined, %absorb]
  %size_below = load i64, ptr %block->Block.size_below
  %down = sub i64 0, %size_below
  %below = getelementptr i8, ptr %block, i64 %down
  %below_is_free = call i1 @is_free(ptr %below)
  br i1 %below_is_free, label %extend, label %list
extend:
  %total = add i64 %size_below, %upper
  call void @resize(ptr %below, i64 %total)
  ret void
list:
  call void @resize(ptr %block, i64 %upper)
  call void @link_block(ptr %context, ptr %block)
  ret void
}

define internal i1 @is_free(ptr %block) {
  %owners = load i64, ptr %block->Block.owners
  %is_free = icmp eq i64 %owners, 0
  ret i1 %is_free
}

define internal void @resize(ptr %block, i64 %size) {
  %above = getelementptr i8, ptr %block, i64 %size
  store i64 %size, ptr %block->Block.size
  store i64 %size, ptr %above->Block.size_below
  ret void
}

; Puts a block first on the free list: what was used last is likeliest to be in the cache.
define internal void @link_block(ptr %context, ptr %block) {
  %next = load ptr, ptr %context->Context.free_blocks
  store i64 0, ptr %block->Block.owners
  call void @point_at(ptr %block->Block.next, ptr %next)
  call void @point_at(ptr %context->Context.free_blocks, ptr %block)
  ret void
}

define internal void @unlink_block(ptr %block) {
  %link = load ptr, ptr %block->Block.link
  %next = load ptr, ptr %block->Block.next
  call void @point_at(ptr %link, ptr %next)
  ret void
}

define internal void @point_at(ptr %link, ptr %block) {
  store ptr %block, ptr %link
  %is_end = icmp eq ptr %block, null
  br i1 %is_end, label %done, label %point_back
point_back:
  store ptr %link, ptr %block->Block.link
  br label %done
done:
  ret void
}

define internal i64 @round_up(i64 %value, i64 %power_of_two) {
  %mask = sub i64 0, %power_of_two
  %negated = sub i64 0, %value
  %lowered = and i64 %negated, %mask
  %rounded = sub i64 0, %lowered
  ret i64 %rounded
}

; Chunks

; A free block of at least `size` bytes in another chunk, or null. Chunks that stand empty have
; just proved too small, and go. A new one is as large as all the others together, so an array that
; grows a little at each step seldom needs another, but only up to SPARE_ROOM more than is needed.
define internal ptr @grow_arena(ptr %context, i64 %size) noinline {
  %needed = add i64 %size, $CHUNK_OVERHEAD
  %held = load i64, ptr %context->Context.held
  %eighth = lshr i64 %needed, 3
  %with_eighth = add i64 %needed, %eighth
  %most = add i64 %with_eighth, $SPARE_ROOM
  %generous = call i64 @clamp(i64 %held, i64 %needed, i64 %most)
  call void @trim_arena(ptr %context, i64 $SMALLEST_CHUNK)
  %chunk = call ptr @obtain_chunk(i64 %needed, i64 %generous, i64 $WARM_BYTES)
  %is_missing = icmp eq ptr %chunk, null
  br i1 %is_missing, label %refuse, label %adopt
adopt:
  %block = call ptr @adopt_chunk(ptr %context, ptr %chunk)
  ret ptr %block
refuse:
  ret ptr null
}

define internal ptr @adopt_chunk(ptr %context, ptr %chunk) {
  %size = load i64, ptr %chunk->Chunk.size
  call void @push_chunk(ptr %context->Context.chunks, ptr %chunk)
  call i64 @increase(ptr %context->Context.held, i64 %size)
  %block = call ptr @one_block(ptr %chunk)
  call void @link_block(ptr %context, ptr %block)
  ret ptr %block
}

; Makes the whole of a chunk one block, which is on no list.
define internal ptr @one_block(ptr %chunk) {
  %size = load i64, ptr %chunk->Chunk.size
  %room = sub i64 %size, $CHUNK_OVERHEAD
  %block = getelementptr i8, ptr %chunk, i64 $FIRST_BLOCK
  %end = getelementptr i8, ptr %block, i64 %room
  store i64 1, ptr %end->Block.owners
  store i64 0, ptr %block->Block.size_below
  call void @resize(ptr %block, i64 %room)
  ret ptr %block
}

; Gives the system back the empty chunks of more than `limit` bytes.
define internal void @trim_arena(ptr %context, i64 %limit) noinline {
entry:
  store i64 0, ptr %context->Context.held
  %head = getelementptr i8, ptr %context->Context.chunks, i64 0
  br label %visit
visit:
  %link = phi ptr [%head, %entry], [%onward, %keep], [%link, %drop]
  %chunk = load ptr, ptr %link
  %is_end = icmp eq ptr %chunk, null
  br i1 %is_end, label %done, label %judge
judge:
  %size = load i64, ptr %chunk->Chunk.size
  %block = getelementptr i8, ptr %chunk, i64 $FIRST_BLOCK
  %block_size = load i64, ptr %block->Block.size
  %outside = sub i64 %size, %block_size
  %is_whole = icmp eq i64 %outside, $CHUNK_OVERHEAD
  %is_free = call i1 @is_free(ptr %block)
  %is_empty = and i1 %is_whole, %is_free
  %held = load i64, ptr %context->Context.held
  %with_chunk = add i64 %held, %size
  %is_too_much = icmp ugt i64 %size, %limit
  %is_surplus = and i1 %is_empty, %is_too_much
  br i1 %is_surplus, label %drop, label %keep
keep:
  store i64 %with_chunk, ptr %context->Context.held
  %onward = getelementptr i8, ptr %chunk->Chunk.next, i64 0
  br label %visit
drop:
  %next = load ptr, ptr %chunk->Chunk.next
  store ptr %next, ptr %link
  call void @unlink_block(ptr %block)
  call void @unmap_chunk(ptr %chunk)
  br label %visit
done:
  ret void
}

; Frees every block, whoever owns it. The context keeps one chunk of the smallest size if it may,
; and the others go on the shelf. Gives the peak since the last reset.
define internal i64 @reset_arena(ptr %context) {
  %peak = load i64, ptr %context->Context.peak
  %is_untouched = icmp eq i64 %peak, 0
  br i1 %is_untouched, label %done, label %start
start:
  %newest = load ptr, ptr %context->Context.chunks
  store ptr null, ptr %context->Context.free_blocks
  store i64 0, ptr %context->Context.live
  store i64 0, ptr %context->Context.peak
  store ptr null, ptr %context->Context.chunks
  store i64 0, ptr %context->Context.held
  br label %visit
visit:
  %chunk = phi ptr [%newest, %start], [%next, %keep], [%next, %give_up]
  %is_end = icmp eq ptr %chunk, null
  br i1 %is_end, label %done, label %judge
judge:
  %next = load ptr, ptr %chunk->Chunk.next
  %size = load i64, ptr %chunk->Chunk.size
  %held = load i64, ptr %context->Context.held
  %with_chunk = add i64 %held, %size
  %is_little = icmp eq i64 %with_chunk, $SMALLEST_CHUNK
  br i1 %is_little, label %ask, label %give_up
ask:
  %may_keep = call i1 @become_keeper(ptr %context)
  br i1 %may_keep, label %keep, label %give_up
keep:
  call ptr @adopt_chunk(ptr %context, ptr %chunk)
  br label %visit
give_up:
  call void @shelve(ptr %chunk)
  br label %visit
done:
  ret i64 %peak
}

; Whether the context may keep a chunk between calls. Once it may, it may for life.
define internal i1 @become_keeper(ptr %context) {
  %was_keeper = load i1, ptr %context->Context.is_keeper
  br i1 %was_keeper, label %known, label %ask
known:
  ret i1 true
ask:
  %is_keeper = call i1 @add_keeper()
  store i1 %is_keeper, ptr %context->Context.is_keeper
  ret i1 %is_keeper
}

; Of a context that is in no call.
define internal void @free_arena(ptr %context) {
  call void @trim_arena(ptr %context, i64 0)
  %is_keeper = load i1, ptr %context->Context.is_keeper
  br i1 %is_keeper, label %resign, label %done
resign:
  call void @remove_keeper()
  br label %done
done:
  ret void
}
