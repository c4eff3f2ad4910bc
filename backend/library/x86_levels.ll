; Chooses among the three levels that `targets.py` lists for x86-64.
;
; It reads what C's `__builtin_cpu_supports` reads, which every C compiler links in statically.
; That also knows whether the operating system saves the wide registers, and needs no assembler.

const AVX2_FEATURES = 0x03_4404     ; POPCNT, AVX2, FMA, BMI and BMI2
const AVX512_FEATURES = 0xf3_c404   ; those, and AVX-512 F, VL, BW, DQ and CD

record CpuModel {
  i32 vendor
  i32 type
  i32 subtype
  i32 features
}

@__cpu_model = external hidden global %CpuModel
declare hidden void @__cpu_indicator_init()

define internal i64 @choose_level() {
  call void @__cpu_indicator_init()
  %has_avx2 = call i64 @has_features(i32 $AVX2_FEATURES)
  %has_avx512 = call i64 @has_features(i32 $AVX512_FEATURES)
  %level = add i64 %has_avx2, %has_avx512
  ret i64 %level
}

define internal i64 @has_features(i32 %wanted) {
  %present = load i32, ptr @__cpu_model->CpuModel.features
  %found = and i32 %present, %wanted
  %has_all = icmp eq i32 %found, %wanted
  %count = zext i1 %has_all to i64
  ret i64 %count
}
