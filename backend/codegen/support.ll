; The small parts of the runtime that are inlined into generated code. No C function has a
; dot in its name, so these cannot clash with a foreign import.

define internal void @arr.copy(ptr %to, ptr %from, i64 %bytes) alwaysinline #0 {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  ret void
}

; The product of two sizes, or -1 if it is too large. An operand of -1 stays -1, except times 0.
define internal i64 @arr.product(i64 %a, i64 %b) alwaysinline #0 {
  %both = call {i64, i1} @llvm.umul.with.overflow.i64(i64 %a, i64 %b)
  %value = extractvalue {i64, i1} %both, 0
  %wrapped = extractvalue {i64, i1} %both, 1
  %result = select i1 %wrapped, i64 -1, i64 %value
  ret i64 %result
}

declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare {i64, i1} @llvm.umul.with.overflow.i64(i64, i64)

attributes #0 = { nounwind "min-legal-vector-width"="512" }

!0 = !{!"branch_weights", i32 1, i32 100000}
!1 = !{!"branch_weights", i32 1000, i32 1}
!2 = !{i32 1}

; What a lane that is off loads. The widest vector fits in it, and so reaches no absent page.
@arr.nothing = private constant [512 x i8] zeroinitializer, align 64
