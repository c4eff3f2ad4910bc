; What is particular to Linux.

const CLOCK_MONOTONIC = 1
const HUGE_PAGE_ADVICE = 14         ; MADV_HUGEPAGE
const PRIVATE_MEMORY = 0x22         ; MAP_PRIVATE | MAP_ANONYMOUS
const MAY_MOVE = 1                  ; MREMAP_MAYMOVE
const CPU_WORDS = 128               ; in a set of CPUs
const CPU_BYTES = 1024
const ENTRY_NAME = 19               ; where `d_name` is in a `struct dirent`

declare ptr @mremap(ptr, i64, i64, i32, ...)
declare i32 @getpid()
declare ptr @opendir(ptr)
declare ptr @readdir(ptr)
declare i32 @closedir(ptr)
declare i32 @pthread_setaffinity_np(ptr, i64, ptr)
declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @__sched_cpucount(i64, ptr)
declare ptr @fopen(ptr, ptr)
declare i32 @fscanf(ptr, ptr, ...)
declare i32 @fclose(ptr)

; A container sees its own control group here, in the files of version 2 or of version 1.
@quota_and_period_file = private constant [23 x i8] c"/sys/fs/cgroup/cpu.max\00"
@quota_file = private constant [36 x i8] c"/sys/fs/cgroup/cpu/cpu.cfs_quota_us\00"
@period_file = private constant [37 x i8] c"/sys/fs/cgroup/cpu/cpu.cfs_period_us\00"
@for_reading = private constant [3 x i8] c"re\00"
@two_numbers = private constant [8 x i8] c"%ld %ld\00"

@threads_folder = private constant [16 x i8] c"/proc/self/task\00"

; The CPUs of the process, as the workers last had them. Only the pool's taker changes them.
@noted_cpus = internal global [$CPU_WORDS x i64] zeroinitializer

; A longer mapping with the same pages, or null.
define internal ptr @remap(ptr %old, i64 %old_length, i64 %length) {
  %new = call ptr (ptr, i64, i64, i32, ...) @mremap(ptr %old, i64 %old_length, i64 %length,
                                                    i32 $MAY_MOVE)
  %address = ptrtoint ptr %new to i64
  %has_failed = icmp eq i64 %address, -1
  %mapping = select i1 %has_failed, ptr null, ptr %new
  ret ptr %mapping
}

; The CPUs that this process may run on, or as many as its container's quota can keep busy.
define internal i64 @usable_cpus() noinline {
  %set = alloca [$CPU_WORDS x i64]
  call void @find_cpus(ptr %set)
  %count = call i32 @__sched_cpucount(i64 $CPU_BYTES, ptr %set)
  %wide = sext i32 %count to i64
  %quota = call i64 @cpu_quota()
  %usable = call i64 @llvm.smin.i64(i64 %wide, i64 %quota)
  ret i64 %usable
}

define internal void @note_cpus() {
  call void @find_cpus(ptr @noted_cpus)
  ret void
}

define internal void @forget_cpus() {
  call void @llvm.memset.p0.i64(ptr @noted_cpus, i8 0, i64 $CPU_BYTES, i1 false)
  ret void
}

define internal void @allow_noted_cpus(ptr %thread) {
  call i32 @pthread_setaffinity_np(ptr %thread, i64 $CPU_BYTES, ptr @noted_cpus)
  ret void
}

; Whether this thread may run on a CPU that is not noted. A race costs only a needless look.
define internal i1 @has_new_cpus() noinline {
  %set = alloca [$CPU_WORDS x i64]
  call void @llvm.memcpy.p0.p0.i64(ptr %set, ptr @noted_cpus, i64 $CPU_BYTES, i1 false)
  %has_new = call i1 @add_cpus_of(i32 0, ptr %set)
  ret i1 %has_new
}

; Linux keeps a set of CPUs for each thread, and none for a process. So those of the process are
; the ones that any of its threads may run on: `taskset` limits them all, and pinning only one.
define internal void @find_cpus(ptr %set) noinline {
  call void @llvm.memset.p0.i64(ptr %set, i8 0, i64 $CPU_BYTES, i1 false)
  %main_thread = call i32 @getpid()
  call i1 @add_cpus_of(i32 0, ptr %set)
  call i1 @add_cpus_of(i32 %main_thread, ptr %set)
  %folder = call ptr @opendir(ptr @threads_folder)
  %is_missing = icmp eq ptr %folder, null
  br i1 %is_missing, label %done, label %read
read:
  %item = call ptr @readdir(ptr %folder)
  %is_end = icmp eq ptr %item, null
  br i1 %is_end, label %close, label %add
add:
  ; "." and ".." read as 0, which is this thread.
  %name = getelementptr i8, ptr %item, i64 $ENTRY_NAME
  %number = call i64 @atol(ptr %name)
  %thread = trunc i64 %number to i32
  call i1 @add_cpus_of(i32 %thread, ptr %set)
  br label %read
close:
  call i32 @closedir(ptr %folder)
  br label %done
done:
  ret void
}

; Whether that added any to the set. A thread that has ended adds none.
define internal i1 @add_cpus_of(i32 %thread, ptr %set) noinline {
entry:
  %own = alloca [$CPU_WORDS x i64]
  call void @llvm.memset.p0.i64(ptr %own, i8 0, i64 $CPU_BYTES, i1 false)
  call i32 @sched_getaffinity(i32 %thread, i64 $CPU_BYTES, ptr %own)
  br label %add
add:
  %index = phi i64 [0, %entry], [%next_index, %add]
  %had_new = phi i1 [false, %entry], [%has_new, %add]
  %source = getelementptr i64, ptr %own, i64 %index
  %target = getelementptr i64, ptr %set, i64 %index
  %more = load i64, ptr %source
  %before = load i64, ptr %target
  %after = or i64 %before, %more
  store i64 %after, ptr %target
  %differs = icmp ne i64 %before, %after
  %has_new = or i1 %had_new, %differs
  %next_index = add i64 %index, 1
  %is_last = icmp eq i64 %next_index, $CPU_WORDS
  br i1 %is_last, label %done, label %add
done:
  ret i1 %has_new
}

; In CPUs, rounded up. Where there is no quota, the files are missing or say "max" or -1.
define internal i64 @cpu_quota() {
  %quota_place = alloca i64
  %period_place = alloca i64
  store i64 0, ptr %quota_place
  store i64 0, ptr %period_place
  call void @read_numbers(ptr @quota_and_period_file, ptr %quota_place, ptr %period_place)
  call void @read_numbers(ptr @quota_file, ptr %quota_place, ptr %quota_place)
  call void @read_numbers(ptr @period_file, ptr %period_place, ptr %period_place)
  %quota = load i64, ptr %quota_place
  %period = load i64, ptr %period_place
  %lesser = call i64 @llvm.smin.i64(i64 %quota, i64 %period)
  %is_limited = icmp sgt i64 %lesser, 0
  br i1 %is_limited, label %divide, label %unlimited
divide:
  %almost = sub i64 %quota, 1
  %filled = udiv i64 %almost, %period
  %cpus = add i64 %filled, 1
  ret i64 %cpus
unlimited:
  ret i64 $MAX_THREADS
}

; Stores as many of two numbers as the file starts with.
define internal void @read_numbers(ptr %path, ptr %first, ptr %second) noinline {
  %file = call ptr @fopen(ptr %path, ptr @for_reading)
  %is_missing = icmp eq ptr %file, null
  br i1 %is_missing, label %done, label %read
read:
  call i32 (ptr, ptr, ...) @fscanf(ptr %file, ptr @two_numbers, ptr %first, ptr %second)
  call i32 @fclose(ptr %file)
  br label %done
done:
  ret void
}
