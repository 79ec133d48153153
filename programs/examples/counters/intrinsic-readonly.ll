; EXPECT: clang-22 -O2 => elided
; A counter read that claims only to read memory merges with the one before it.

@cell = global i64 0
@result = global i64 0

define i64 @read_cycles() noinline nounwind willreturn readonly {
  %now = call i64 asm sideeffect "csrr $0, mcycle", "=r"()
  ret i64 %now
}

define i32 @main() nounwind {
  store i64 7, ptr @cell
  %start = call i64 @read_cycles()
  %value = load i64, ptr @cell
  %end = call i64 @read_cycles()
  %elapsed = sub i64 %end, %start
  %sum = add i64 %elapsed, %value
  store i64 %sum, ptr @result
  ret i32 0
}
