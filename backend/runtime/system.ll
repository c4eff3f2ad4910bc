; What the runtime takes from libc and from LLVM.

declare i32 @posix_memalign(ptr, i64, i64)
declare void @free(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @munmap(ptr, i64)
declare i32 @madvise(ptr, i64, i32)
declare ptr @getenv(ptr)
declare i64 @atol(ptr)
declare i32 @clock_gettime(i32, ptr)
declare i32 @sched_yield()
declare i32 @usleep(i32)

declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(ptr, ptr)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_signal(ptr)

declare i64 @llvm.smin.i64(i64, i64)
declare i64 @llvm.smax.i64(i64, i64)
declare { i64, i1 } @llvm.smul.with.overflow.i64(i64, i64)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

record Time {
  i64 seconds
  i64 nanoseconds
}

; Nanoseconds since some fixed moment.
define internal i64 @now() {
  %time = alloca %Time
  call i32 @clock_gettime(i32 $CLOCK_MONOTONIC, ptr %time)
  %seconds = load i64, ptr %time->Time.seconds
  %fraction = load i64, ptr %time->Time.nanoseconds
  %whole = mul i64 %seconds, 1000000000
  %total = add i64 %whole, %fraction
  ret i64 %total
}

; Memory to be given back with `free`, or null.
define internal ptr @aligned_memory(i64 %alignment, i64 %bytes) {
  %place = alloca ptr
  %error = call i32 @posix_memalign(ptr %place, i64 %alignment, i64 %bytes)
  %succeeded = icmp eq i32 %error, 0
  %written = load ptr, ptr %place
  %memory = select i1 %succeeded, ptr %written, ptr null
  ret ptr %memory
}

define internal i64 @clamp(i64 %value, i64 %low, i64 %high) {
  %raised = call i64 @llvm.smax.i64(i64 %value, i64 %low)
  %clamped = call i64 @llvm.smin.i64(i64 %raised, i64 %high)
  ret i64 %clamped
}

; `*place += amount`, giving the sum.
define internal i64 @increase(ptr %place, i64 %amount) {
  %old = load i64, ptr %place
  %new = add i64 %old, %amount
  store i64 %new, ptr %place
  ret i64 %new
}

; `*place = max(*place, value)`.
define internal void @raise_to(ptr %place, i64 %value) {
  %old = load i64, ptr %place
  %new = call i64 @llvm.smax.i64(i64 %old, i64 %value)
  store i64 %new, ptr %place
  ret void
}
