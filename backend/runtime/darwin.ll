; What is particular to macOS.

const CLOCK_MONOTONIC = 8           ; CLOCK_UPTIME_RAW, the cheapest to read
const HUGE_PAGE_ADVICE = 0          ; MADV_NORMAL: huge pages cannot be asked for
const SC_NPROCESSORS_ONLN = 58

declare i64 @sysconf(i32)

define internal i64 @usable_cpus() {
  %count = call i64 @sysconf(i32 $SC_NPROCESSORS_ONLN)
  ret i64 %count
}
