"""Generates programs that use, one at a time, the members of records with volatile and plain scalars and bit-fields.

Compilers make such an access in many shapes. No record is copied whole, so none of them may be lost.
"""

import random

RECORDS = 3
PREAMBLE = """#include <stdint.h>
static uint32_t table[256];
uint32_t sum;
int flag;
volatile int scalar;
static void fold(uint8_t byte) { sum = (sum >> 8) ^ table[(sum ^ byte) & 255]; }
static void mix(uint64_t value, int more) {
  fold(value);
  fold(value >> 8);
  fold(value >> 16);
  if (more) sum++;
}
"""
USES = ["mix({}, 0);", "mix({}, flag);", "sum += {};", "{} = sum;", "{} = 0;", "{} = 1;", "{} += 1;",
        "if ({}) sum ^= 5;"]


def member(draw: random.Random, name: str, volatile_share: float, allows_bits: bool) -> str:
    qualifier = "volatile " if draw.random() < volatile_share else ""
    if not allows_bits or draw.random() < 0.4:
        return f"  {qualifier}uint{draw.choice([8, 16, 32, 64])}_t {name};\n"
    kind, widest = draw.choice([("unsigned", 31), ("signed", 31), ("uint8_t", 8), ("uint64_t", 40)])
    return f"  {qualifier}{kind} {name} : {draw.randint(1, widest)};\n" + ("  unsigned : 0;\n" * (draw.random() < 0.1))


def record(draw: random.Random, number: int, lvalues: list[str]) -> str:
    tag = "union" if draw.random() < 0.12 else "struct"
    packing = "__attribute__((packed))" if draw.random() < 0.67 else ""
    names = [f"f{index}" for index in range(draw.randint(2, 7))]
    volatile_share = draw.choice([0.3, 0.6, 1])
    members = "".join(member(draw, name, volatile_share, tag == "struct") for name in names)
    specifiers = draw.choice(["static ", ""]) + ("volatile " if draw.random() < 0.15 else "")
    lvalues += [f"{owner}.{name}" for owner in (f"one{number}", f"many{number}[i]") for name in names]
    return f"{specifiers}{tag} {packing} {{\n{members}}} one{number} = {{1}}, many{number}[3] = {{{{1}}, {{1}}}};\n"


def statements(draw: random.Random, count: int, lvalues: list[str]) -> str:
    """Most use a neighbour of the member before, whose bytes they may share."""
    index = draw.randrange(len(lvalues))
    lines = []
    for _ in range(count):
        index = draw.choices([index + 1, index, draw.randrange(len(lvalues))], [6, 1, 3])[0] % len(lvalues)
        lines.append(f"  {draw.choice(USES).format(lvalues[index])}\n")
    return "".join(lines)


def generate(seed: int) -> str:
    draw = random.Random(seed)
    lvalues = ["scalar"]
    records = "".join(record(draw, number, lvalues) for number in range(RECORDS))
    return (f"{PREAMBLE}{records}int main(void) {{\n  int i = 0;\n"
            "  for (int k = 0; k < 256; k++) table[k] = k * 2654435761u;\n"
            f"{statements(draw, 10, lvalues)}  for (i = 0; i < 3; i++) {{\n{statements(draw, 14, lvalues)}  }}\n"
            "  return 0;\n}\n")
