; For a library with code for one kind of CPU.

define internal i64 @choose_level() {
  ret i64 0
}
