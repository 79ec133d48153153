"""Generates programs whose volatile objects live in stack frames, in nested scopes and beside plain ones.

Compilers share the slots, move the initialisers, and merge blocks that look alike. Few values are used, so that one
access is easily taken for another.
"""

import random

PREAMBLE = """struct job { int id; volatile int state; volatile short result; };
struct pair { int low; int high; };
volatile int input, output;
int sum;
__attribute__((noinline)) static void touch(volatile int* cell) { *cell = *cell + 1; }
__attribute__((noinline)) static void keep(void* memory) { __asm__ volatile("" ::"r"(memory) : "memory"); }
"""
# A declaration, and the lvalues that it brings. `@` is the name, and each `#` a value.
DECLARATIONS = [
    ("volatile int @ = #;", ["@"]),
    ("volatile int @; @ = #;", ["@"]),
    ("volatile char @ = #;", ["@"]),
    ("volatile long @ = #;", ["@"]),
    ("volatile int @[3] = {#, #};", ["@[0]", "@[2]"]),
    ("struct job @ = {#, #, #};", ["@.state", "@.result", "@.id"]),
    ("struct job @ = {0};", ["@.state", "@.result"]),
    ("struct job @ = {.state = #}; keep(&@);", ["@.state", "@.result", "@.id"]),
    ("volatile struct pair @ = {.high = #};", ["@.low", "@.high"]),
    ("int @[4] = {#, #, #, #}; keep(@);", ["@[1]"]),
    ("int @ = #; keep(&@);", ["@"]),
]
USES = ["@ = #;", "@ = #;", "sum += @;", "@ += 1;", "output = @;", "if (@) sum ^= 5;"]
SPECIFIERS = ["static", "static inline", "__attribute__((noinline)) static"]


class Writer:
    def __init__(self, seed: int) -> None:
        self.draw = random.Random(seed)
        self.names = 0
        self.functions: list[str] = []

    def fill(self, template: str, name: str) -> str:
        parts = template.replace("@", name).split("#")
        return "".join(part + self.draw.choice(["0", "0", "1", "5", "n"]) for part in parts[:-1]) + parts[-1] + "\n"

    def block(self, outer: list[str], depth: int) -> str:
        lvalues = list(outer)
        return "{\n" + "".join(self.statement(lvalues, depth) for _ in range(self.draw.randint(2, 6))) + "}\n"

    def statement(self, lvalues: list[str], depth: int) -> str:
        kind = self.draw.choices(["declare", "use", "nest", "call"], [4, 6, 2 * (depth < 2), 1])[0]
        if kind == "declare":
            self.names += 1
            declaration, brought = self.draw.choice(DECLARATIONS)
            lvalues += [lvalue.replace("@", f"v{self.names}") for lvalue in brought]
            return self.fill(declaration, f"v{self.names}")
        if kind == "use":
            return self.fill(self.draw.choice(USES), self.draw.choice(lvalues[-4:]))
        if kind == "call":
            return self.fill(self.draw.choice([*self.functions, "{ volatile int cell = #; touch(&cell); }"]), "")
        first, second = self.block(lvalues, depth + 1), self.block(lvalues, depth + 1)
        return self.draw.choice([first, f"if (n & 1) {first}else {second}", f"if (input) {first}else {first}",
                                 f"for (int i = 0; i < 2; i++) {first}"])

    def function(self, name: str) -> str:
        text = f"{self.draw.choice(SPECIFIERS)} void {name}(int n) {self.block(['output'], 0)}"
        self.functions.append(f"{name}(#);")
        return text


def generate(seed: int) -> str:
    writer = Writer(seed)
    functions = "".join(writer.function(f"step{number}") for number in range(3))
    return (f"{PREAMBLE}{functions}int main(void) {{\nfor (int n = 0; n < 2; n++) {{\n"
            "step0(input);\nstep1(n);\nstep2(input + n);\ninput = 1;\n}\nreturn 0;\n}\n")
