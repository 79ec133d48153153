; OPTIONS: --model orc-b.toml
; EXPECT: clang-22 -O2 -march=rv64gc_zbb => elided
; LLVM knows this intrinsic as pure, so even -O0 merges the two calls. The model holds the reference to both.

@input = global i64 258
@result = global i64 0

declare i64 @llvm.riscv.orc.b.i64(i64)

define i32 @main() nounwind {
  %input = load i64, ptr @input
  %first = call i64 @llvm.riscv.orc.b.i64(i64 %input)
  %second = call i64 @llvm.riscv.orc.b.i64(i64 %input)
  %sum = add i64 %first, %second
  store i64 %sum, ptr @result
  ret i32 0
}
