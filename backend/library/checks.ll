; The parts that `wrappers.py` strings together into a C function.
;
; Each takes the address of the call's status, and does no harm once that is not OK. So the first
; complaint is the one reported, and a wrapper needs no branches.

const INVALID_ARGUMENT = 3
const NO_SIZE = -0x8000_0000_0000_0000  ; what arithmetic on sizes gives when it has no answer

declare { i64, i1 } @llvm.sadd.with.overflow.i64(i64, i64)

define internal i1 @is_going_well(ptr %status) {
  %value = load i32, ptr %status
  %is_ok = icmp eq i32 %value, $OK
  ret i1 %is_ok
}

; `format` may show `value`.
define internal void @require(ptr %status, i1 %holds, ptr %format, i64 %value) alwaysinline {
  br i1 %holds, label %done, label %judge
judge:
  %is_first = call i1 @is_going_well(ptr %status)
  br i1 %is_first, label %complain, label %done
complain:
  store i32 $INVALID_ARGUMENT, ptr %status
  call void @note_error(ptr %format, i64 %value, i64 0, i64 0, i64 0)
  br label %done
done:
  ret void
}

; Null may stand for an array without elements, as `malloc(0)` and `std::vector` have it.
define internal void @require_memory(ptr %status, ptr %memory, i64 %bytes, ptr %format) {
  %is_present = icmp ne ptr %memory, null
  %is_needless = icmp eq i64 %bytes, 0
  %holds = or i1 %is_present, %is_needless
  call void @require(ptr %status, i1 %holds, ptr %format, i64 0)
  ret void
}

; Each item, of one byte or of four, is a tag or a code point.
define internal void @require_below(ptr %status, ptr %memory, i64 %bytes, i64 %item_bytes,
                                    i64 %limit, ptr %format) {
start:
  %is_narrow = icmp eq i64 %item_bytes, 1
  %may_read = call i1 @is_going_well(ptr %status)
  br i1 %may_read, label %next, label %done
next:
  %offset = phi i64 [ 0, %start ], [ %following, %judge ]
  %place = getelementptr i8, ptr %memory, i64 %offset
  %has_ended = icmp uge i64 %offset, %bytes
  br i1 %has_ended, label %done, label %read
read:
  br i1 %is_narrow, label %narrow, label %wide
narrow:
  %byte = load i8, ptr %place
  %small = sext i8 %byte to i64
  br label %judge
wide:
  %word = load i32, ptr %place, align 1
  %large = sext i32 %word to i64
  br label %judge
judge:
  %code = phi i64 [ %small, %narrow ], [ %large, %wide ]
  %following = add i64 %offset, %item_bytes
  %holds = icmp ult i64 %code, %limit
  br i1 %holds, label %next, label %complain
complain:
  call void @require(ptr %status, i1 false, ptr %format, i64 %code)
  br label %done
done:
  ret void
}

; `result`, or null if the code could not write there without spoiling `argument`.
define internal ptr @unless_overlapping(ptr %result, i64 %result_bytes, ptr %argument,
                                        i64 %argument_bytes) {
  %result_end = getelementptr i8, ptr %result, i64 %result_bytes
  %argument_end = getelementptr i8, ptr %argument, i64 %argument_bytes
  %starts_before = icmp ult ptr %result, %argument_end
  %ends_after = icmp ugt ptr %result_end, %argument
  %overlaps = and i1 %starts_before, %ends_after
  %usable = select i1 %overlaps, ptr null, ptr %result
  ret ptr %usable
}

define internal void @run(ptr %status, ptr %code, ptr %buffers, i64 %result_count, ptr %arguments,
                          ptr %results) {
  %failure = alloca %FailureRecord
  %may_run = call i1 @is_going_well(ptr %status)
  br i1 %may_run, label %run, label %done
run:
  %outcome = call i32 @arr_call_into(ptr %code, ptr %buffers, i64 %result_count, ptr %arguments,
                                     ptr %results, ptr %failure)
  store i32 %outcome, ptr %status
  %is_ok = icmp eq i32 %outcome, $OK
  br i1 %is_ok, label %done, label %failed
failed:
  ; Only a lack of memory can go unrecorded.
  %number = load i64, ptr %failure->FailureRecord.number
  %is_recorded = icmp ne i64 %number, $NO_FAILURE
  br i1 %is_recorded, label %describe, label %no_memory
describe:
  call void @describe(ptr %failure)
  br label %done
no_memory:
  call void @note_error(ptr @no_memory_format, i64 0, i64 0, i64 0, i64 0)
  br label %done
done:
  ret void
}

; A failure's kinds have a byte for each value: the digits to show of a float, 255 for a C string
; that must be freed, or else 0. Its format takes a float as text.
define internal void @describe(ptr %failure) cold noinline {
  %number = load i64, ptr %failure->FailureRecord.number
  %kinds_place = getelementptr i32, ptr @failure_kinds, i64 %number
  %kinds = load i32, ptr %kinds_place
  %texts = alloca [4 x [32 x i8]]
  %a = call i64 @printable(ptr %failure, i32 %kinds, ptr %texts, i32 0)
  %b = call i64 @printable(ptr %failure, i32 %kinds, ptr %texts, i32 1)
  %c = call i64 @printable(ptr %failure, i32 %kinds, ptr %texts, i32 2)
  %d = call i64 @printable(ptr %failure, i32 %kinds, ptr %texts, i32 3)
  %place = getelementptr ptr, ptr @failure_formats, i64 %number
  %format = load ptr, ptr %place
  call void @note_error(ptr %format, i64 %a, i64 %b, i64 %c, i64 %d)
  %is_text = icmp eq i32 %kinds, 255
  %address = select i1 %is_text, i64 %a, i64 0
  %text = inttoptr i64 %address to ptr
  call void @free(ptr %text)
  ret void
}

@float_format = private constant [5 x i8] c"%.*g\00"

define internal i64 @printable(ptr %failure, i32 %kinds, ptr %texts, i32 %k) cold noinline {
  %place = getelementptr i64, ptr %failure->FailureRecord.first, i32 %k
  %value = load i64, ptr %place
  %shift = mul i32 %k, 8
  %lowered = lshr i32 %kinds, %shift
  %digits = and i32 %lowered, 255
  switch i32 %digits, label %float [i32 0, label %plain  i32 255, label %plain]
plain:
  ret i64 %value
float:
  %text = getelementptr [32 x i8], ptr %texts, i32 %k
  %real = bitcast i64 %value to double
  call i32 (ptr, i64, ptr, ...) @snprintf(
      ptr %text, i64 32, ptr @float_format, i32 %digits, double %real)
  %address = ptrtoint ptr %text to i64
  ret i64 %address
}

define internal void @transfer(ptr %status, ptr %to, ptr %from, i64 %bytes) alwaysinline {
  %may_copy = call i1 @is_going_well(ptr %status)
  br i1 %may_copy, label %copy, label %done
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  br label %done
done:
  ret void
}

; Brings a result to the caller's memory, if the code had to write it elsewhere.
define internal void @settle(ptr %status, ptr %buffer, ptr %home, i64 %bytes, ptr %format) {
  %block = load ptr, ptr %buffer->Buffer.block
  %is_home = icmp eq ptr %block, null
  br i1 %is_home, label %done, label %move
move:
  %fits = call i1 @has_offered_shape(ptr %buffer)
  call void @require(ptr %status, i1 %fits, ptr %format, i64 0)
  call void @transfer(ptr %status, ptr %home, ptr %block, i64 %bytes)
  call void @drop_block(ptr %buffer)
  br label %done
done:
  ret void
}

; Gives the caller a result's block, or null after a failure.
define internal void @hand_over(ptr %status, ptr %buffer, ptr %home) {
  %has_succeeded = call i1 @is_going_well(ptr %status)
  br i1 %has_succeeded, label %give, label %withhold
withhold:
  call void @drop_block(ptr %buffer)
  %has_home = icmp ne ptr %home, null
  br i1 %has_home, label %give, label %done
give:
  %block = load ptr, ptr %buffer->Buffer.block
  store ptr %block, ptr %home
  br label %done
done:
  ret void
}

; Gives the caller one of a result's sizes, or 0 after a failure.
define internal void @hand_over_size(ptr %status, ptr %size, ptr %home) {
  %has_home = icmp ne ptr %home, null
  br i1 %has_home, label %give, label %done
give:
  store i64 0, ptr %home
  call void @transfer(ptr %status, ptr %home, ptr %size, i64 8)
  br label %done
done:
  ret void
}

; The arithmetic of a signature's sizes. NO_SIZE is negative, and stays to the end.

define internal i64 @size_sum(i64 %a, i64 %b) {
  %outcome = call { i64, i1 } @llvm.sadd.with.overflow.i64(i64 %a, i64 %b)
  %size = call i64 @size_of(i64 %a, i64 %b, { i64, i1 } %outcome)
  ret i64 %size
}

define internal i64 @size_product(i64 %a, i64 %b) {
  %outcome = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %a, i64 %b)
  %size = call i64 @size_of(i64 %a, i64 %b, { i64, i1 } %outcome)
  ret i64 %size
}

define internal i64 @size_quotient(i64 %a, i64 %b) {
  %is_undefined = icmp sle i64 %b, 0
  %divisor = select i1 %is_undefined, i64 1, i64 %b
  %quotient = sdiv i64 %a, %divisor
  %half = insertvalue { i64, i1 } poison, i64 %quotient, 0
  %outcome = insertvalue { i64, i1 } %half, i1 %is_undefined, 1
  %size = call i64 @size_of(i64 %a, i64 %b, { i64, i1 } %outcome)
  ret i64 %size
}

define internal i64 @size_of(i64 %a, i64 %b, { i64, i1 } %outcome) {
  %value = extractvalue { i64, i1 } %outcome, 0
  %has_failed = extractvalue { i64, i1 } %outcome, 1
  %least = call i64 @llvm.smin.i64(i64 %a, i64 %b)
  %had_failed = icmp eq i64 %least, $NO_SIZE
  %is_lost = or i1 %has_failed, %had_failed
  %size = select i1 %is_lost, i64 $NO_SIZE, i64 %value
  ret i64 %size
}
