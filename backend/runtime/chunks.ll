; Where arenas get their chunks, and where chunks stay warm between calls.
;
; Chunks are mapped, since libc would keep what is freed, and set address space aside for each
; thread that asks it. Between calls a context keeps at most one chunk, of the smallest size, so a
; small call takes no lock. All other chunks wait on one shelf, for whichever thread comes next.
; Those and the keepers' together never pass WARM_BYTES: the ones that have waited longest go.

const SMALLEST_CHUNK = 0x4_0000     ; 256 KiB
const HUGE_PAGE = 0x20_0000         ; 2 MiB
const HUGE_CHUNK = 0x40_0000        ; chunks of 4 MiB and more use huge pages
const WARM_BYTES = 0x1000_0000      ; 256 MiB
const MOST_KEPT = 0x800_0000        ; the half of that which keepers may have
const READ_AND_WRITE = 3

record Chunk {
  ptr next
  i64 size
}

record Shelf {
  i64 is_locked
  ptr chunks                        ; newest first
  i64 shelved                       ; bytes in those
  i64 kept                          ; SMALLEST_CHUNK for each keeper
}

@shelf = internal global %Shelf zeroinitializer, align $LINE_PAIR

; A chunk of at least `needed` bytes, or null. If it is new, it has `wanted` bytes if it can, and
; a warm one has at `most` so many.
define internal ptr @obtain_chunk(i64 %needed, i64 %wanted, i64 %most) {
  %warm = call ptr @unshelve(i64 %needed, i64 %most)
  %is_cold = icmp eq ptr %warm, null
  br i1 %is_cold, label %map, label %reuse
reuse:
  ret ptr %warm
map:
  %chunk = call ptr @map_chunk(i64 %wanted)
  %is_missing = icmp eq ptr %chunk, null
  br i1 %is_missing, label %ask_for_less, label %done
ask_for_less:
  call void @clear_shelf()
  %just_enough = call ptr @map_chunk(i64 %needed)
  ret ptr %just_enough
done:
  ret ptr %chunk
}

define internal void @push_chunk(ptr %list, ptr %chunk) {
  %others = load ptr, ptr %list
  store ptr %others, ptr %chunk->Chunk.next
  store ptr %chunk, ptr %list
  ret void
}

; The system's side

; A huge chunk is cut from a longer mapping, so that it starts where a huge page can.
define internal ptr @map_chunk(i64 %at_least) noinline {
  %is_huge = icmp uge i64 %at_least, $HUGE_CHUNK
  %step = select i1 %is_huge, i64 $HUGE_PAGE, i64 $SMALLEST_CHUNK
  %margin = select i1 %is_huge, i64 $HUGE_PAGE, i64 0
  %size = call i64 @round_up(i64 %at_least, i64 %step)
  %length = add i64 %size, %margin
  %mapping = call ptr @mmap(ptr null, i64 %length, i32 $READ_AND_WRITE, i32 $PRIVATE_MEMORY,
                            i32 -1, i64 0)
  %address = ptrtoint ptr %mapping to i64
  %has_failed = icmp eq i64 %address, -1
  br i1 %has_failed, label %refuse, label %mapped
refuse:
  ret ptr null
mapped:
  br i1 %is_huge, label %align, label %done
align:
  %start = call i64 @round_up(i64 %address, i64 $HUGE_PAGE)
  %before = sub i64 %start, %address
  %after = sub i64 $HUGE_PAGE, %before
  %aligned = getelementptr i8, ptr %mapping, i64 %before
  %end = getelementptr i8, ptr %aligned, i64 %size
  call void @unmap(ptr %mapping, i64 %before)
  call void @unmap(ptr %end, i64 %after)
  call i32 @madvise(ptr %aligned, i64 %size, i32 $HUGE_PAGE_ADVICE)
  br label %done
done:
  %chunk = phi ptr [%mapping, %mapped], [%aligned, %align]
  store i64 %size, ptr %chunk->Chunk.size
  ret ptr %chunk
}

define internal void @unmap_chunk(ptr %chunk) {
  %size = load i64, ptr %chunk->Chunk.size
  call void @unmap(ptr %chunk, i64 %size)
  ret void
}

define internal void @unmap(ptr %start, i64 %bytes) {
  %is_nothing = icmp eq i64 %bytes, 0
  br i1 %is_nothing, label %done, label %unmap
unmap:
  call i32 @munmap(ptr %start, i64 %bytes)
  br label %done
done:
  ret void
}

; The shelf

; The smallest warm chunk of at least `needed` bytes, or null. What fits the smallest size takes
; no other, so that its context comes by a chunk that it can keep.
define internal ptr @unshelve(i64 %needed, i64 %most) {
entry:
  %least = call i64 @round_up(i64 %needed, i64 $SMALLEST_CHUNK)
  %is_little = icmp eq i64 %least, $SMALLEST_CHUNK
  %too_large = select i1 %is_little, i64 $SMALLEST_CHUNK, i64 %most
  %bound = add i64 %too_large, 1
  %head = getelementptr i8, ptr @shelf->Shelf.chunks, i64 0
  call void @lock_shelf()
  br label %visit
visit:
  %link = phi ptr [%head, %entry], [%onward, %compare]
  %best = phi ptr [null, %entry], [%better, %compare]
  %best_size = phi i64 [%bound, %entry], [%better_size, %compare]
  %chunk = load ptr, ptr %link
  %is_end = icmp eq ptr %chunk, null
  %is_ideal = icmp eq i64 %best_size, %least
  %is_over = or i1 %is_end, %is_ideal
  br i1 %is_over, label %decide, label %compare
compare:
  %size = load i64, ptr %chunk->Chunk.size
  %fits = icmp uge i64 %size, %least
  %is_smaller = icmp ult i64 %size, %best_size
  %is_better = and i1 %fits, %is_smaller
  %better = select i1 %is_better, ptr %link, ptr %best
  %better_size = select i1 %is_better, i64 %size, i64 %best_size
  %onward = getelementptr i8, ptr %chunk->Chunk.next, i64 0
  br label %visit
decide:
  %is_none = icmp eq ptr %best, null
  br i1 %is_none, label %done, label %take
take:
  %taken = call ptr @take_off_shelf(ptr %best)
  br label %done
done:
  %found = phi ptr [null, %decide], [%taken, %take]
  call void @unlock_shelf()
  ret ptr %found
}

define internal void @shelve(ptr %chunk) noinline {
  %size = load i64, ptr %chunk->Chunk.size
  call void @lock_shelf()
  call void @push_chunk(ptr @shelf->Shelf.chunks, ptr %chunk)
  call i64 @increase(ptr @shelf->Shelf.shelved, i64 %size)
  call void @trim_and_unlock_shelf(i64 $WARM_BYTES)
  ret void
}

define internal void @clear_shelf() noinline {
  call void @lock_shelf()
  call void @trim_and_unlock_shelf(i64 0)
  ret void
}

; Whether there was room for one more context to keep a chunk.
define internal i1 @add_keeper() noinline {
  call void @lock_shelf()
  %kept = load i64, ptr @shelf->Shelf.kept
  %has_room = icmp ult i64 %kept, $MOST_KEPT
  %more = select i1 %has_room, i64 $SMALLEST_CHUNK, i64 0
  call i64 @increase(ptr @shelf->Shelf.kept, i64 %more)
  call void @trim_and_unlock_shelf(i64 $WARM_BYTES)
  ret i1 %has_room
}

define internal void @remove_keeper() {
  call void @lock_shelf()
  call i64 @increase(ptr @shelf->Shelf.kept, i64 -$SMALLEST_CHUNK)
  call void @unlock_shelf()
  ret void
}

; Leaves the newest chunks that fit in `limit` bytes beside the keepers'. The others are unmapped,
; which is slow, once the lock is free.
define internal void @trim_and_unlock_shelf(i64 %limit) noinline {
entry:
  %surplus = alloca ptr
  store ptr null, ptr %surplus
  %kept = load i64, ptr @shelf->Shelf.kept
  %allowed = sub i64 %limit, %kept
  %head = getelementptr i8, ptr @shelf->Shelf.chunks, i64 0
  br label %visit
visit:
  %link = phi ptr [%head, %entry], [%onward, %leave], [%link, %remove]
  %room = phi i64 [%allowed, %entry], [%less_room, %leave], [%room, %remove]
  %chunk = load ptr, ptr %link
  %shelved = load i64, ptr @shelf->Shelf.shelved
  %is_end = icmp eq ptr %chunk, null
  %all_fit = icmp sle i64 %shelved, %allowed
  %is_over = or i1 %is_end, %all_fit
  br i1 %is_over, label %unlock, label %judge
judge:
  %size = load i64, ptr %chunk->Chunk.size
  %less_room = sub i64 %room, %size
  %fits = icmp sge i64 %less_room, 0
  br i1 %fits, label %leave, label %remove
leave:
  %onward = getelementptr i8, ptr %chunk->Chunk.next, i64 0
  br label %visit
remove:
  call ptr @take_off_shelf(ptr %link)
  call void @push_chunk(ptr %surplus, ptr %chunk)
  br label %visit
unlock:
  call void @unlock_shelf()
  %first = load ptr, ptr %surplus
  br label %look
look:
  %unwanted = phi ptr [%first, %unlock], [%next, %drop]
  %is_done = icmp eq ptr %unwanted, null
  br i1 %is_done, label %done, label %drop
drop:
  %next = load ptr, ptr %unwanted->Chunk.next
  call void @unmap_chunk(ptr %unwanted)
  br label %look
done:
  ret void
}

; The chunk that `link` pointed at.
define internal ptr @take_off_shelf(ptr %link) {
  %chunk = load ptr, ptr %link
  %next = load ptr, ptr %chunk->Chunk.next
  store ptr %next, ptr %link
  %size = load i64, ptr %chunk->Chunk.size
  %change = sub i64 0, %size
  call i64 @increase(ptr @shelf->Shelf.shelved, i64 %change)
  ret ptr %chunk
}

; The lock is held for a walk down a short list. A holder that has lost its core may have a lower
; priority than the threads that wait, so in the end those sleep.
define internal void @lock_shelf() {
entry:
  br label %try
try:
  %tries = phi i64 [0, %entry], [%next_tries, %pause], [0, %nap]
  %was_locked = atomicrmw xchg ptr @shelf->Shelf.is_locked, i64 1 acquire
  %is_ours = icmp eq i64 %was_locked, 0
  br i1 %is_ours, label %done, label %pause
pause:
  call void @relax()
  %next_tries = add i64 %tries, 1
  %is_patient = icmp ult i64 %next_tries, 1000
  br i1 %is_patient, label %try, label %nap
nap:
  call i32 @usleep(i32 1)
  br label %try
done:
  ret void
}

define internal void @unlock_shelf() {
  store atomic i64 0, ptr @shelf->Shelf.is_locked release, align 8
  ret void
}

; In the child of a fork, a shelf that another thread was changing is abandoned.
define internal void @mend_shelf() {
  %is_locked = load i64, ptr @shelf->Shelf.is_locked
  %is_whole = icmp eq i64 %is_locked, 0
  br i1 %is_whole, label %done, label %abandon
abandon:
  store ptr null, ptr @shelf->Shelf.chunks
  store i64 0, ptr @shelf->Shelf.shelved
  call void @unlock_shelf()
  br label %done
done:
  ret void
}
