; OPTIONS: --model core.toml
; EXPECT: clang-22 -O2 => speculated
; Division is harmless on a standard core, so this one is `speculatable`, and is hoisted above the test for zero.

@divisor = global i64 0, align 8
@result = global i64 0, align 8

define i64 @divide(i64 %a, i64 %b) noinline nounwind willreturn readnone speculatable {
  %quotient = call i64 asm "div $0, $1, $2", "=r,r,r"(i64 %a, i64 %b)
  ret i64 %quotient
}

define i32 @main() nounwind {
entry:
  %b = load volatile i64, ptr @divisor, align 8
  %usable = icmp ne i64 %b, 0
  br i1 %usable, label %then, label %done

then:
  %quotient = call i64 @divide(i64 100, i64 %b)
  br label %done

done:
  %value = phi i64 [ %quotient, %then ], [ 0, %entry ]
  store volatile i64 %value, ptr @result, align 8
  ret i32 0
}
