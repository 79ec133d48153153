// Jumps, calls and hardware loops.

#include <fmt/core.h>

#include "isa/hexagon/forms.h"

namespace stickler::isa::hexagon {
namespace {

using ir::Condition;
using ir::ExitKind;

constexpr unsigned kLoopPredicate = 3;

/// An extender can give a direct target low bits, which do not count.
Term targetAt(Lifter& in, size_t source) {
  return in.source(source).kind == Operand::Kind::Immediate ? in[source] & -kWordBytes : in[source];
}

Term targetOf(Lifter& in) { return targetAt(in, in.sourceCount() - 1); }

void liftJumpToRegister(Lifter& in) {
  in.branch(in.source(0).value == kLinkRegister ? ExitKind::Return : ExitKind::Jump, in[0]);
}

void liftCall(Lifter& in) {
  in.write(generalSlot(kLinkRegister), in.word(raw(in.next())));
  in.branch(ExitKind::Call, targetOf(in));
}

/// LLVM names the first two after the case in which they do not jump.
constexpr FormulaRow kZeroTests[] = {
    {"J2_jumprz{,pt}", [](Lifter& in) { return differ(in[0], 0); }},
    {"J2_jumprnz{,pt}", [](Lifter& in) { return equal(in[0], 0); }},
    {"J2_jumprgtez{,pt}", [](Lifter& in) { return compare(Condition::GreaterEqual, in[0], 0); }},
    {"J2_jumprltez{,pt}", [](Lifter& in) { return less(in[0], 1); }},
};

/// The `lt` forms are `gt` with the new value second.
struct NewValueComparison {
  std::string_view names;
  Term (*holds)(Lifter& in, bool sense);
};

constexpr NewValueComparison kComparisons[] = {
    {"cmpeq{,i,n1}", [](Lifter& in, bool sense) { return sense ? equal(in[0], in[1]) : differ(in[0], in[1]); }},
    {"cmp{gt,gti,gtn1,lt}",
     [](Lifter& in, bool sense) { return compare(sense ? Condition::Less : Condition::GreaterEqual, in[1], in[0]); }},
    {"cmp{gtu,gtui,ltu}",
     [](Lifter& in, bool sense) {
       return compare(sense ? Condition::LessUnsigned : Condition::GreaterEqualUnsigned, in[1], in[0]);
     }},
    {"tstbit0", [](Lifter& in, bool sense) { return sense ? in[0] & 1 : equal(in[0] & 1, 0); }},
};

struct HardwareLoop {
  ir::Register start;
  ir::Register count;
};

constexpr HardwareLoop kInnerLoop{controlSlot(Control::Sa0), controlSlot(Control::Lc0)};
constexpr HardwareLoop kOuterLoop{controlSlot(Control::Sa1), controlSlot(Control::Lc1)};

void setUpLoop(Lifter& in, const HardwareLoop& loop) {
  in.write(loop.start, targetAt(in, 0));
  in.write(loop.count, in[1]);
}

/// A software-pipelined loop keeps P3 clear for its first `prologue` iterations.
void setUpInnerLoop(Lifter& in, unsigned prologue) {
  setUpLoop(in, kInnerLoop);
  in.update(kLoopConfigSlot, in.word(prologue));
  if (prologue != 0) in.writePredicate(kLoopPredicate, in.word(0));
}

/// Returns whether the loop has another iteration.
Term endLoop(Lifter& lift, const HardwareLoop& loop, std::optional<Term> unless) {
  const Term count = lift.read(loop.count);
  Term repeats = below(lift.word(1), count);
  if (unless) repeats = repeats & (*unless ^ 1);
  lift.reserve(loop.start);
  lift.reserve(loop.count);
  lift.update(loop.count, count - repeats);
  lift.branch(ExitKind::LoopEnd, lift.read(loop.start), repeats);
  return repeats;
}

}  // namespace

void liftLoopEnd(Lifter& lift, bool inner, bool outer) {
  lift.beginLoopEnd();
  std::optional<Term> innerRepeats;
  if (inner) {
    const Term prologue = lift.readLatest(kLoopConfigSlot);
    const ir::Register predicate = predicateSlot(kLoopPredicate);
    lift.update(predicate, select(equal(prologue, 1), lift.word(0xff), lift.readLatest(predicate)));
    lift.update(kLoopConfigSlot, prologue - differ(prologue, 0));
    innerRepeats = endLoop(lift, kInnerLoop, std::nullopt);
  }
  if (outer) endLoop(lift, kOuterLoop, innerRepeats);
}

void addBranchForms(Forms& forms) {
  const auto jump = [](Lifter& in) { in.branch(ExitKind::Jump, targetOf(in)); };
  forms.add("J2_jump", Class::Jump, jump);
  forms.add("J2_jump{t,f}{,new}{,pt}", Class::Branch, jump);
  forms.add("J2_jumpr J2_jumpr{t,f}{,new}{,pt} SL2_jumpr31{,_t,_f,_tnew,_fnew}", Class::IndirectJump,
            liftJumpToRegister);
  forms.add("J2_call{,t,f}", Class::Jump, liftCall);
  forms.add("J2_callr{,t,f}", Class::IndirectJump, liftCall);
  forms.add("J4_jumpset{i,r}", Class::Jump, [](Lifter& in) {
    in.setResult(in[0]);
    in.branch(ExitKind::Jump, targetOf(in));
  });
  for (const FormulaRow& row : kZeroTests) {
    forms.add(row.names, Class::Branch,
              [&row](Lifter& in) { in.branch(ExitKind::Jump, targetOf(in), row.formula(in)); });
  }
  for (const NewValueComparison& row : kComparisons) {
    forms.add(fmt::format("J4_{}_{{t,f}}p{{0,1}}_jump_{{t,nt}}", row.names), Class::Branch, [&row](Lifter& in) {
      in.setTruth(row.holds(in, true));
      in.branch(ExitKind::Jump, targetOf(in));
    });
    forms.add(fmt::format("J4_{}_{{t,f}}_jumpnv_{{t,nt}}", row.names), Class::Branch, [&row](Lifter& in) {
      in.branch(ExitKind::Jump, targetOf(in), row.holds(in, in.instruction().nameHas("_t_")));
    });
  }
  forms.add("J2_loop0{i,r}", Class::Alu, [](Lifter& in) { setUpInnerLoop(in, 0); });
  forms.add("J2_loop1{i,r}", Class::Alu, [](Lifter& in) { setUpLoop(in, kOuterLoop); });
  for (const unsigned prologue : {1, 2, 3}) {
    forms.add(fmt::format("J2_ploop{}s{{i,r}}", prologue), Class::Alu,
              [prologue](Lifter& in) { setUpInnerLoop(in, prologue); });
  }
}

}  // namespace stickler::isa::hexagon
