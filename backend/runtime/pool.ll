; The thread pool. One caller has it at a time; any other runs its loop alone, without waiting.
;
; A worker starts when it is first needed, spins for a while after each job, and then sleeps.
; Everything between it and the caller passes through one word, its `offer`:
;
;     UNBORN, ASLEEP or IDLE  ->  a Job      the caller offers, and starts or wakes the thread
;     a Job                   ->  WORKING    the worker accepts
;     a Job                   ->  IDLE       the caller has finished first, and withdraws
;     WORKING                 ->  IDLE       the worker has left the job
;     IDLE                    ->  ASLEEP     the worker has spun for long enough
;     ASLEEP or IDLE          ->  DISMISSED  the code is about to be unloaded
;
; So the caller only ever waits for a worker that is running.

const UNBORN = 0
const IDLE = 1
const ASLEEP = 2
const WORKING = 3
const DISMISSED = 4

const MAX_THREADS = 256
const WAKE_NS = 100_000             ; the work that pays for waking one thread
const WINDOW_NS = 1_000_000         ; jobs this close together pay for it jointly
const SPINS = 64                    ; between two looks at the clock
const COURTESY_NS = 30_000          ; after this, a waiting thread offers its core to others
const PATIENCE_NS = 300_000         ; after this, it sleeps
const NAP_MICROSECONDS = 50
const STACK_BYTES = 0x8_0000        ; 512 KiB: tasks have small frames, and call no foreign code

record Member {
  i64 offer
  i64 next                          ; the chunks of its share that nobody has taken
  i64 end
  ptr context
  i32 status                        ; of the piece that it gave up on
  ptr thread                        ; null unless it has started
  [10 x i64] padding                ; up to LINE_PAIR
  [8 x i64] mutex                   ; room for any system's pthread_mutex_t
  [8 x i64] wakeup                  ; and pthread_cond_t
}

record Pool {
  i64 is_taken
  i64 window_start
  i64 unhelped_ns                   ; work since then, which sleeping threads could have shared
}

@members = internal global [$MAX_THREADS x %Member] zeroinitializer, align $LINE_PAIR
@pool = internal global %Pool zeroinitializer, align $LINE_PAIR
@thread_limit = internal global i64 0       ; 0 unless one was asked for
@cpu_count = internal global i64 0          ; the limit otherwise; 0 until it is first needed
@threads_variable = private constant [12 x i8] c"ARR_THREADS\00"

; Limits a team, caller included, to `count` threads. 0 restores the default.
define void @arr_set_threads(i64 %count) {
  %limit = call i64 @clamp(i64 %count, i64 0, i64 $MAX_THREADS)
  store atomic i64 %limit, ptr @thread_limit monotonic, align 8
  store atomic i64 0, ptr @cpu_count monotonic, align 8
  ret void
}

define i64 @arr_threads() {
  %limit = load atomic i64, ptr @thread_limit monotonic, align 8
  %cpus = load atomic i64, ptr @cpu_count monotonic, align 8
  %is_asked = icmp ne i64 %limit, 0
  %count = select i1 %is_asked, i64 %limit, i64 %cpus
  %is_known = icmp ne i64 %count, 0
  br i1 %is_known, label %known, label %decide
known:
  ret i64 %count
decide:
  %default = call i64 @default_threads()
  ret i64 %default
}

; As `arr_threads`, after a new look at the CPUs of the process.
define i64 @arr_recount_threads() noinline {
  %cpus = load atomic i64, ptr @cpu_count monotonic, align 8
  %was_counted = icmp ne i64 %cpus, 0
  br i1 %was_counted, label %recount, label %done
recount:
  call i64 @count_cpus()
  br label %done
done:
  %count = call i64 @arr_threads()
  ret i64 %count
}

define internal i64 @default_threads() noinline {
  %text = call ptr @getenv(ptr @threads_variable)
  %is_set = icmp ne ptr %text, null
  br i1 %is_set, label %parse, label %count
parse:
  %asked = call i64 @atol(ptr %text)
  %is_valid = icmp sgt i64 %asked, 0
  br i1 %is_valid, label %obey, label %count
obey:
  %limit = call i64 @llvm.smin.i64(i64 %asked, i64 $MAX_THREADS)
  call void @arr_set_threads(i64 %limit)
  ret i64 %limit
count:
  %cpus = call i64 @count_cpus()
  ret i64 %cpus
}

define internal i64 @count_cpus() {
  %usable = call i64 @usable_cpus()
  %cpus = call i64 @clamp(i64 %usable, i64 1, i64 $MAX_THREADS)
  store atomic i64 %cpus, ptr @cpu_count monotonic, align 8
  ret i64 %cpus
}

; The entry point calls this in the child of a fork, which has none of the workers. Their arenas may
; be halfway through a change, so they are abandoned too.
define void @arr_after_fork() {
  %bytes = mul i64 sizeof(Member), $MAX_THREADS
  call void @llvm.memset.p0.i64(ptr @members, i8 0, i64 %bytes, i1 false)
  store %Pool zeroinitializer, ptr @pool
  store i64 0, ptr @cpu_count
  call void @forget_cpus()
  call void @mend_shelf()
  ret void
}

; The caller's side

; The size of the team for a job. If that is more than 1, the caller has taken the pool.
define internal i64 @recruit(i64 %wanted, i64 %nanoseconds) {
  call void @follow_process(i64 %nanoseconds)
  %limit = call i64 @arr_threads()
  %most = call i64 @llvm.smin.i64(i64 %wanted, i64 %limit)
  %wants_help = icmp sgt i64 %most, 1
  br i1 %wants_help, label %take, label %alone
take:
  %is_ours = call i1 @take_pool()
  br i1 %is_ours, label %count, label %alone
count:
  %awake = phi i64 [1, %take], [%with_this, %counted]
  %member = getelementptr %Member, ptr @members, i64 %awake
  %state = load atomic i64, ptr %member->Member.offer monotonic, align 8
  %is_idle = icmp eq i64 %state, $IDLE
  br i1 %is_idle, label %counted, label %consider_waking
counted:
  %with_this = add i64 %awake, 1
  %is_complete = icmp eq i64 %with_this, %most
  br i1 %is_complete, label %complete, label %count
complete:
  ret i64 %most
consider_waking:
  %missing = sub i64 %most, %awake
  %woken = call i64 @affordable_wakeups(i64 %missing, i64 %nanoseconds)
  %team = add i64 %awake, %woken
  %has_help = icmp sgt i64 %team, 1
  br i1 %has_help, label %partial, label %give_up
partial:
  ret i64 %team
give_up:
  call void @release_pool()
  br label %alone
alone:
  ret i64 1
}

; A caller that may run on a CPU which the pool has not heard of shows that the process has grown,
; as when its only thread was pinned for a while. Only a long job pays for looking.
define internal void @follow_process(i64 %nanoseconds) {
  %limit = load atomic i64, ptr @thread_limit monotonic, align 8
  %is_long = icmp sge i64 %nanoseconds, $WAKE_NS
  %may_have_help = icmp ne i64 %limit, 1
  %is_worth_it = and i1 %is_long, %may_have_help
  br i1 %is_worth_it, label %look, label %done
look:
  %has_grown = call i1 @has_new_cpus()
  br i1 %has_grown, label %take, label %done
take:
  %is_ours = call i1 @take_pool()
  br i1 %is_ours, label %follow, label %done
follow:
  call void @spread_workers()
  call i64 @arr_recount_threads()
  call void @release_pool()
  br label %done
done:
  ret void
}

; Lets every worker run on all the CPUs of the process, whichever thread started it.
define internal void @spread_workers() noinline {
entry:
  call void @note_cpus()
  br label %visit
visit:
  %index = phi i64 [1, %entry], [%next_index, %advance]
  %member = getelementptr %Member, ptr @members, i64 %index
  %thread = load ptr, ptr %member->Member.thread
  %has_started = icmp ne ptr %thread, null
  br i1 %has_started, label %spread, label %advance
spread:
  call void @allow_noted_cpus(ptr %thread)
  br label %advance
advance:
  %next_index = add i64 %index, 1
  %is_last = icmp eq i64 %next_index, $MAX_THREADS
  br i1 %is_last, label %done, label %visit
done:
  ret void
}

define internal i1 @take_pool() {
  %was_taken = atomicrmw xchg ptr @pool->Pool.is_taken, i64 1 acquire
  %is_ours = icmp eq i64 %was_taken, 0
  ret i1 %is_ours
}

define internal void @release_pool() {
  store atomic i64 0, ptr @pool->Pool.is_taken release, align 8
  ret void
}

; How many of `missing` threads to wake. One short job never pays for that, but a quick run of
; them does, because a woken thread stays awake for the rest of the run.
define internal i64 @affordable_wakeups(i64 %missing, i64 %nanoseconds) {
  %now = call i64 @now()
  %start = load i64, ptr @pool->Pool.window_start
  %age = sub i64 %now, %start
  %is_over = icmp sgt i64 %age, $WINDOW_NS
  br i1 %is_over, label %new_window, label %spend
new_window:
  store i64 %now, ptr @pool->Pool.window_start
  store i64 0, ptr @pool->Pool.unhelped_ns
  br label %spend
spend:
  %unhelped = call i64 @increase(ptr @pool->Pool.unhelped_ns, i64 %nanoseconds)
  %paid_for = udiv i64 %unhelped, $WAKE_NS
  %change = urem i64 %unhelped, $WAKE_NS
  store i64 %change, ptr @pool->Pool.unhelped_ns
  %woken = call i64 @llvm.smin.i64(i64 %paid_for, i64 %missing)
  ret i64 %woken
}

define internal void @offer_job(ptr %job) {
entry:
  %team = load i64, ptr %job->Job.team
  %offer = ptrtoint ptr %job to i64
  br label %invite
invite:
  %index = phi i64 [1, %entry], [%next_index, %advance]
  %had_births = phi i1 [false, %entry], [%has_births, %advance]
  %member = call ptr @member(ptr %job, i64 %index)
  %state = atomicrmw xchg ptr %member->Member.offer, i64 %offer acq_rel
  switch i64 %state, label %advance [i64 $UNBORN, label %start
                                     i64 $ASLEEP, label %wake]
start:
  call void @start_worker(ptr %member, i64 %index)
  br label %advance
wake:
  call void @wake_worker(ptr %member)
  br label %advance
advance:
  %has_births = phi i1 [%had_births, %invite], [true, %start], [%had_births, %wake]
  %next_index = add i64 %index, 1
  %is_last = icmp eq i64 %next_index, %team
  br i1 %is_last, label %offered, label %invite
offered:
  br i1 %has_births, label %spread, label %done
spread:
  call void @spread_workers()
  br label %done
done:
  ret void
}

; If the system refuses a thread, its offers are never accepted and the others do its share. The
; context is made here, since glibc sets 64 MiB of addresses aside for a thread that allocates.
define internal void @start_worker(ptr %member, i64 %index) noinline {
  %attributes = alloca [16 x i64]
  call i32 @pthread_mutex_init(ptr %member->Member.mutex, ptr null)
  call i32 @pthread_cond_init(ptr %member->Member.wakeup, ptr null)
  %argument = inttoptr i64 %index to ptr
  %context = call ptr @arr_context_new()
  store ptr %context, ptr %member->Member.context
  %is_missing = icmp eq ptr %context, null
  br i1 %is_missing, label %done, label %start
start:
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 $STACK_BYTES)
  %error = call i32 @pthread_create(ptr %member->Member.thread, ptr %attributes, ptr @worker,
                                    ptr %argument)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %has_started = icmp eq i32 %error, 0
  br i1 %has_started, label %done, label %start_as_usual
start_as_usual:
  ; The program's thread-local variables come out of the stack, and may not have fitted.
  %second_error = call i32 @pthread_create(ptr %member->Member.thread, ptr null, ptr @worker,
                                           ptr %argument)
  %has_started_now = icmp eq i32 %second_error, 0
  br i1 %has_started_now, label %done, label %forget
forget:
  store ptr null, ptr %member->Member.thread
  call void @free_context(ptr %context)
  br label %done
done:
  ret void
}

; The worker holds the mutex from falling ASLEEP until it waits, so the signal is not lost.
define internal void @wake_worker(ptr %member) {
  call i32 @pthread_mutex_lock(ptr %member->Member.mutex)
  call i32 @pthread_mutex_unlock(ptr %member->Member.mutex)
  call i32 @pthread_cond_signal(ptr %member->Member.wakeup)
  ret void
}

; Returns when every worker has ended, unless a job is running. The pool stays taken for good,
; so any later caller runs alone.
define internal void @dismiss_workers() {
entry:
  %is_ours = call i1 @take_pool()
  br i1 %is_ours, label %visit, label %done
visit:
  %index = phi i64 [1, %entry], [%next_index, %advance]
  %member = getelementptr %Member, ptr @members, i64 %index
  %thread = load ptr, ptr %member->Member.thread
  %has_started = icmp ne ptr %thread, null
  br i1 %has_started, label %dismiss, label %advance
dismiss:
  store atomic i64 $DISMISSED, ptr %member->Member.offer seq_cst, align 8
  call void @wake_worker(ptr %member)
  call i32 @pthread_join(ptr %thread, ptr null)
  store ptr null, ptr %member->Member.thread
  %context = load ptr, ptr %member->Member.context
  call void @free_context(ptr %context)
  br label %advance
advance:
  %next_index = add i64 %index, 1
  %is_last = icmp eq i64 %next_index, $MAX_THREADS
  br i1 %is_last, label %done, label %visit
done:
  ret void
}

; Returns when no worker can touch the job again.
define internal void @await_team(ptr %job) {
entry:
  %team = load i64, ptr %job->Job.team
  %offer = ptrtoint ptr %job to i64
  br label %withdraw
withdraw:
  %index = phi i64 [1, %entry], [%next_index, %withdraw]
  %member = call ptr @member(ptr %job, i64 %index)
  cmpxchg ptr %member->Member.offer, i64 %offer, i64 $IDLE monotonic monotonic
  call void @await_worker(ptr %job, ptr %member)
  %next_index = add i64 %index, 1
  %is_last = icmp eq i64 %next_index, %team
  br i1 %is_last, label %done, label %withdraw
done:
  ret void
}

define internal void @await_worker(ptr %job, ptr %member) {
entry:
  %caller = call ptr @member(ptr %job, i64 0)
  %context = load ptr, ptr %caller->Member.context
  %first_seen = call i64 @await_change(ptr %member, i64 $WORKING)
  br label %judge
judge:
  %state = phi i64 [%first_seen, %entry], [%seen, %nap]
  %is_working = icmp eq i64 %state, $WORKING
  br i1 %is_working, label %attend, label %done
attend:
  ; The worker's piece may be an endless loop, which only the entry point can stop.
  %status = call i32 @report_work(ptr %context, i64 $REPORT_NS)
  %is_ok = icmp eq i32 %status, $OK
  br i1 %is_ok, label %nap, label %stop
stop:
  call void @announce_failure(ptr %job, ptr %caller, i32 %status)
  br label %nap
nap:
  call i32 @usleep(i32 $NAP_MICROSECONDS)
  %seen = load atomic i64, ptr %member->Member.offer acquire, align 8
  br label %judge
done:
  ret void
}

; The member's offer, once it is no longer `state` or PATIENCE_NS have passed.
define internal i64 @await_change(ptr %member, i64 %state) noinline {
  %soon = call i64 @spin(ptr %member, i64 %state)
  %has_changed_soon = icmp ne i64 %soon, %state
  br i1 %has_changed_soon, label %quick, label %start_clock
quick:
  ret i64 %soon
start_clock:
  %start = call i64 @now()
  br label %watch
watch:
  %seen = call i64 @spin(ptr %member, i64 %state)
  %has_changed = icmp ne i64 %seen, %state
  br i1 %has_changed, label %done, label %read_clock
read_clock:
  %now = call i64 @now()
  %waited = sub i64 %now, %start
  %is_early = icmp slt i64 %waited, $COURTESY_NS
  br i1 %is_early, label %watch, label %yield
yield:
  call i32 @sched_yield()
  %is_patient = icmp slt i64 %waited, $PATIENCE_NS
  br i1 %is_patient, label %watch, label %done
done:
  ret i64 %seen
}

define internal i64 @spin(ptr %member, i64 %state) {
entry:
  br label %look
look:
  %spins = phi i64 [0, %entry], [%next_spins, %pause]
  %seen = load atomic i64, ptr %member->Member.offer acquire, align 8
  %has_changed = icmp ne i64 %seen, %state
  br i1 %has_changed, label %done, label %pause
pause:
  call void @relax()
  %next_spins = add i64 %spins, 1
  %is_enough = icmp eq i64 %next_spins, $SPINS
  br i1 %is_enough, label %done, label %look
done:
  ret i64 %seen
}

; The worker's side

; It inherits its floating-point mode from a thread that is in a call, so that is the default.
define internal ptr @worker(ptr %argument) {
  %index = ptrtoint ptr %argument to i64
  %self = getelementptr %Member, ptr @members, i64 %index
  br label %wait
wait:
  %offer = call i64 @await_change(ptr %self, i64 $IDLE)
  switch i64 %offer, label %accept [i64 $IDLE, label %sleep
                                    i64 $DISMISSED, label %resign]
sleep:
  call void @sleep_until_offered(ptr %self)
  br label %wait
accept:
  %outcome = cmpxchg ptr %self->Member.offer, i64 %offer, i64 $WORKING acquire monotonic
  %is_accepted = extractvalue { i64, i1 } %outcome, 1
  br i1 %is_accepted, label %work, label %wait
work:
  %job = inttoptr i64 %offer to ptr
  call void @take_part(ptr %job, i64 %index)
  store atomic i64 $IDLE, ptr %self->Member.offer release, align 8
  br label %wait
resign:
  ret ptr null
}

define internal void @sleep_until_offered(ptr %self) {
  call i32 @pthread_mutex_lock(ptr %self->Member.mutex)
  cmpxchg ptr %self->Member.offer, i64 $IDLE, i64 $ASLEEP release monotonic
  br label %look
look:
  %state = load atomic i64, ptr %self->Member.offer monotonic, align 8
  %is_asleep = icmp eq i64 %state, $ASLEEP
  br i1 %is_asleep, label %block, label %done
block:
  call i32 @pthread_cond_wait(ptr %self->Member.wakeup, ptr %self->Member.mutex)
  br label %look
done:
  call i32 @pthread_mutex_unlock(ptr %self->Member.mutex)
  ret void
}
