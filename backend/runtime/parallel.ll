; `arr_parallel`: one loop, divided among a team of threads.
;
; The chunks are dealt into equal shares, one for each member of the team, with the caller as
; member 0. A member takes pieces from its own share first, so that from call to call it meets
; the same data, still in its core's cache. Then it takes pieces from the other shares. That
; evens out uneven work, and covers for a member that is slow to wake or never does.
;
; A failure stops only the pieces after it, and the earliest failure is the one reported. So the
; error is that of a single thread, whatever the size of the team.

const SHARE_NS = 3_000              ; the least work that pays for a thread that is awake
const SHORTEST_PIECE_NS = 1_000     ; taking a piece costs some tens of nanoseconds
const LONGEST_PIECE_NS = 1_000_000  ; the entry point is attended between pieces
const FEWEST_PIECES = 2             ; in a share
const ENOUGH_PIECES = 64            ; in a share, to even out the work
const LONGEST_JOB_NS = 0x4_0000_0000_0000
const NO_PIECE = 0x7fff_ffff_ffff_ffff

; One cache line, which the team only reads while all goes well.
record Job {
  ptr task
  ptr captured
  ptr members
  i64 team                          ; how many members there are
  i64 piece_chunks
  i64 piece_ns
  i64 failed_piece                  ; the first chunk of the earliest failed piece, or NO_PIECE
  i64 scratch                       ; the sum of the members' peaks
}

define i32 @arr_parallel(ptr %context, ptr %task, ptr %captured, i64 %chunks, i64 %estimate) {
  %nanoseconds = call i64 @clamp(i64 %estimate, i64 0, i64 $LONGEST_JOB_NS)
  %is_empty = icmp sle i64 %chunks, 0
  br i1 %is_empty, label %nothing, label %weigh
nothing:
  ret i32 $OK
weigh:
  %shares = udiv i64 %nanoseconds, $SHARE_NS
  %is_small = icmp ult i64 %shares, 2
  br i1 %is_small, label %small, label %large
small:
  %direct = call i32 @run_directly(ptr %context, ptr %task, ptr %captured, i64 %chunks,
                                   i64 %nanoseconds)
  ret i32 %direct
large:
  %wanted = call i64 @llvm.smin.i64(i64 %shares, i64 %chunks)
  %status = call i32 @run_job(ptr %context, ptr %task, ptr %captured, i64 %chunks,
                              i64 %nanoseconds, i64 %wanted)
  ret i32 %status
}

define internal i32 @run_directly(ptr %context, ptr %task, ptr %captured, i64 %chunks,
                                  i64 %nanoseconds) {
  %inner = load ptr, ptr %context->Context.inner
  %permission = call i32 @report_work(ptr %inner, i64 %nanoseconds)
  %may_run = icmp eq i32 %permission, $OK
  br i1 %may_run, label %run, label %stop
stop:
  ret i32 %permission
run:
  %status = call i32 %task(ptr %inner, ptr %captured, i64 0, i64 %chunks)
  %scratch = call i64 @reset_arena(ptr %inner)
  call void @count_scratch(ptr %context, i64 %scratch)
  %is_ok = icmp eq i32 %status, $OK
  br i1 %is_ok, label %done, label %failed
failed:
  call void @copy_failure(ptr %context, ptr %inner)
  br label %done
done:
  ret i32 %status
}

define internal i32 @run_job(ptr %context, ptr %task, ptr %captured, i64 %chunks,
                             i64 %nanoseconds, i64 %wanted) noinline {
  %job = alloca %Job, align 64
  %lone_member = alloca %Member
  %team = call i64 @recruit(i64 %wanted, i64 %nanoseconds)
  %has_help = icmp ugt i64 %team, 1
  %members = select i1 %has_help, ptr @members, ptr %lone_member
  %inner = load ptr, ptr %context->Context.inner
  store ptr %inner, ptr %members->Member.context
  store ptr %task, ptr %job->Job.task
  store ptr %captured, ptr %job->Job.captured
  store ptr %members, ptr %job->Job.members
  store i64 %team, ptr %job->Job.team
  store i64 $NO_PIECE, ptr %job->Job.failed_piece
  store i64 0, ptr %job->Job.scratch
  call void @size_pieces(ptr %job, i64 %chunks, i64 %nanoseconds)
  call void @deal_shares(ptr %job, i64 %chunks)
  br i1 %has_help, label %together, label %alone
together:
  call void @offer_job(ptr %job)
  call void @take_part(ptr %job, i64 0)
  call void @await_team(ptr %job)
  %team_status = call i32 @conclude(ptr %context, ptr %job)
  call void @release_pool()
  ret i32 %team_status
alone:
  call void @take_part(ptr %job, i64 0)
  %status = call i32 @conclude(ptr %context, ptr %job)
  ret i32 %status
}

define internal void @size_pieces(ptr %job, i64 %chunks, i64 %nanoseconds) {
  %team = load i64, ptr %job->Job.team
  %share_ns = udiv i64 %nanoseconds, %team
  %affordable = udiv i64 %share_ns, $SHORTEST_PIECE_NS
  %for_balance = call i64 @clamp(i64 %affordable, i64 $FEWEST_PIECES, i64 $ENOUGH_PIECES)
  %for_the_host = udiv i64 %share_ns, $LONGEST_PIECE_NS
  %per_share = call i64 @llvm.smax.i64(i64 %for_balance, i64 %for_the_host)
  %all_shares = mul i64 %per_share, %team
  %pieces = call i64 @llvm.smin.i64(i64 %all_shares, i64 %chunks)
  %piece_chunks = udiv i64 %chunks, %pieces
  %piece_ns = udiv i64 %nanoseconds, %pieces
  store i64 %piece_chunks, ptr %job->Job.piece_chunks
  store i64 %piece_ns, ptr %job->Job.piece_ns
  ret void
}

define internal void @deal_shares(ptr %job, i64 %chunks) {
entry:
  %team = load i64, ptr %job->Job.team
  br label %deal
deal:
  %index = phi i64 [0, %entry], [%next_index, %deal]
  %first = phi i64 [0, %entry], [%end, %deal]
  %chunks_left = sub i64 %chunks, %first
  %members_left = sub i64 %team, %index
  %length = udiv i64 %chunks_left, %members_left
  %end = add i64 %first, %length
  %member = call ptr @member(ptr %job, i64 %index)
  store i64 %first, ptr %member->Member.next
  store i64 %end, ptr %member->Member.end
  store i32 $OK, ptr %member->Member.status
  %next_index = add i64 %index, 1
  %is_last = icmp eq i64 %next_index, %team
  br i1 %is_last, label %done, label %deal
done:
  ret void
}

define internal ptr @member(ptr %job, i64 %index) {
  %members = load ptr, ptr %job->Job.members
  %member = getelementptr %Member, ptr %members, i64 %index
  ret ptr %member
}

; All that member `index` does for a job. Member 0 visits the shares in order, so by the time it
; gives up, every piece before the failed one has been taken.
define internal void @take_part(ptr %job, i64 %index) noinline {
entry:
  %team = load i64, ptr %job->Job.team
  %self = call ptr @member(ptr %job, i64 %index)
  %context = load ptr, ptr %self->Member.context
  store ptr %job, ptr %context->Context.job
  br label %visit
visit:
  %turn = phi i64 [%index, %entry], [%next_turn, %advance]
  %owner = call ptr @member(ptr %job, i64 %turn)
  %status = call i32 @drain_share(ptr %job, ptr %context, ptr %owner)
  %is_ok = icmp eq i32 %status, $OK
  br i1 %is_ok, label %advance, label %failed
advance:
  %onward = add i64 %turn, 1
  %wraps = icmp eq i64 %onward, %team
  %next_turn = select i1 %wraps, i64 0, i64 %onward
  %is_round = icmp eq i64 %next_turn, %index
  br i1 %is_round, label %leave, label %visit
failed:
  call void @announce_failure(ptr %job, ptr %self, i32 %status)
  br label %leave
leave:
  store ptr null, ptr %context->Context.job
  %peak = call i64 @reset_arena(ptr %context)
  %has_allocated = icmp ne i64 %peak, 0
  br i1 %has_allocated, label %account, label %done
account:
  atomicrmw add ptr %job->Job.scratch, i64 %peak monotonic
  br label %done
done:
  ret void
}

; Runs pieces of `owner`'s share until none is left, or one fails.
define internal i32 @drain_share(ptr %job, ptr %context, ptr %owner) {
  %task = load ptr, ptr %job->Job.task
  %captured = load ptr, ptr %job->Job.captured
  %piece_chunks = load i64, ptr %job->Job.piece_chunks
  %piece_ns = load i64, ptr %job->Job.piece_ns
  %end = load i64, ptr %owner->Member.end
  br label %look
look:
  ; Looking before taking leaves a finished share's cache line with its owner.
  %seen = load atomic i64, ptr %owner->Member.next monotonic, align 8
  %seems_left = icmp ult i64 %seen, %end
  br i1 %seems_left, label %take, label %drained
take:
  %first = atomicrmw add ptr %owner->Member.next, i64 %piece_chunks monotonic
  %is_left = icmp ult i64 %first, %end
  br i1 %is_left, label %ask, label %drained
ask:
  store i64 %first, ptr %context->Context.piece
  %permission = call i32 @check_in(ptr %context, i64 %piece_ns)
  %may_run = icmp eq i32 %permission, $OK
  br i1 %may_run, label %run, label %stop
run:
  %remaining = sub i64 %end, %first
  %length = call i64 @llvm.smin.i64(i64 %remaining, i64 %piece_chunks)
  %last = add i64 %first, %length
  %status = call i32 %task(ptr %context, ptr %captured, i64 %first, i64 %last)
  %is_ok = icmp eq i32 %status, $OK
  br i1 %is_ok, label %look, label %stop
stop:
  %reason = phi i32 [%permission, %ask], [%status, %run]
  ret i32 %reason
drained:
  ret i32 $OK
}

define internal void @announce_failure(ptr %job, ptr %member, i32 %status) {
  %context = load ptr, ptr %member->Member.context
  %piece = load i64, ptr %context->Context.piece
  store i32 %status, ptr %member->Member.status
  atomicrmw min ptr %job->Job.failed_piece, i64 %piece monotonic
  ret void
}

; The status of a job that every member has left, with its failure copied to `context`.
define internal i32 @conclude(ptr %context, ptr %job) {
entry:
  %scratch = load i64, ptr %job->Job.scratch
  call void @count_scratch(ptr %context, i64 %scratch)
  %failed_piece = load i64, ptr %job->Job.failed_piece
  %is_ok = icmp eq i64 %failed_piece, $NO_PIECE
  br i1 %is_ok, label %succeeded, label %search
succeeded:
  ret i32 $OK
search:
  %index = phi i64 [0, %entry], [%next_index, %search], [%next_index, %compare]
  %next_index = add i64 %index, 1
  %member = call ptr @member(ptr %job, i64 %index)
  %status = load i32, ptr %member->Member.status
  %has_failed = icmp ne i32 %status, $OK
  br i1 %has_failed, label %compare, label %search
compare:
  %source = load ptr, ptr %member->Member.context
  %piece = load i64, ptr %source->Context.piece
  %is_earliest = icmp eq i64 %piece, %failed_piece
  br i1 %is_earliest, label %found, label %search
found:
  call void @copy_failure(ptr %context, ptr %source)
  ret i32 %status
}

define internal void @copy_failure(ptr %context, ptr %source) {
  %failure = load %FailureRecord, ptr %source->Context.failure
  store %FailureRecord %failure, ptr %context->Context.failure
  ret void
}

; Counts the tasks' blocks towards the peak of the call.
define internal void @count_scratch(ptr %context, i64 %scratch) {
  %live = load i64, ptr %context->Context.live
  %together = add i64 %live, %scratch
  call void @raise_to(ptr %context->Context.peak, i64 %together)
  ret void
}
