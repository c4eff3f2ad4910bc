; Watches the marks that one thread leaves, for a profile.

@owner = internal global i64 0
@slot = internal global [2 x i64] zeroinitializer, align 64

declare i64 @pthread_self()
declare i32 @usleep(i32)

; Makes the calling thread the one that is watched.
define ptr @arr.own_slot() {
  %self = call i64 @pthread_self()
  store i64 %self, ptr @owner
  ret ptr @slot
}

; Where this thread is to leave its marks: any other thread's go to its `spare` memory.
define ptr @arr.slot(ptr %spare) {
  %self = call i64 @pthread_self()
  %owner = load i64, ptr @owner
  %is_watched = icmp eq i64 %self, %owner
  %slot = select i1 %is_watched, ptr @slot, ptr %spare
  ret ptr %slot
}

; Copies the slot `count` times, with a pause before each.
define void @arr.sample(ptr %samples, i64 %count, i32 %microseconds) {
entry:
  br label %take
take:
  %k = phi i64 [0, %entry], [%next, %take]
  call i32 @usleep(i32 %microseconds)
  %marks = load volatile <2 x i64>, ptr @slot
  %place = getelementptr <2 x i64>, ptr %samples, i64 %k
  store <2 x i64> %marks, ptr %place, align 8
  %next = add i64 %k, 1
  %goes_on = icmp slt i64 %next, %count
  br i1 %goes_on, label %take, label %done
done:
  ret void
}
