#!/usr/bin/env python3
"""Holds `stickler trace --format spike` against Spike's own commit log, or times it against QEMU's exec log."""

import argparse
import itertools
import pathlib
import subprocess
import sys
import tempfile
import time

TESTS = pathlib.Path(__file__).resolve().parent.parent
PROGRAMS = TESTS / "conformance" / "commit_log"
SOURCES = [TESTS / "kernels" / "digits.c", PROGRAMS / "numbers.c", PROGRAMS / "traps.S"]
TARGETS = [("rv64imafdc_zicsr_zifencei", "lp64d"), ("rv32imafdc_zicsr_zifencei", "ilp32d")]
Command = list[str | pathlib.Path]


def compare(stickler: str, spike: str, folder: pathlib.Path) -> bool:
    program, ours, theirs = folder / "program.elf", folder / "ours.log", folder / "theirs.log"
    agree = True
    for source, (isa, abi) in itertools.product(SOURCES, TARGETS):
        subprocess.run(["riscv64-unknown-elf-gcc", f"-march={isa}", f"-mabi={abi}", "-mcmodel=medany", "-O2",
                        "-fno-math-errno", "-ffreestanding", "-fbuiltin", "-nostdlib",
                        "-T", TESTS / "kernels" / "link.ld", PROGRAMS / "start.S", source, "-o", program], check=True)
        subprocess.run([stickler, "trace", "--format", "spike", "-o", ours, program], check=True)
        # Spike as the same core: no supervisor mode, no memory protection and no triggers.
        subprocess.run([spike, f"--isa={isa}_zicntr", "--priv=mu", "--pmpregions=0", "--triggers=0", "--log-commits",
                        f"--log={theirs}", program], check=True)
        lines = ours.read_text().splitlines()
        # Spike starts in a boot ROM, and goes on for a while after the program has asked to exit.
        entry = lines[0].split()[3]
        expected = itertools.dropwhile(lambda line: line.split()[3] != entry, theirs.read_text().splitlines())
        wrong = [(a, b) for a, b in zip(lines, itertools.chain(expected, itertools.repeat(""))) if a != b]
        print(f"{source.name} for {isa}: {len(lines)} lines, {len(wrong)} differ")
        for line, expected_line in wrong[:3]:
            print(f"  stickler: {line}\n  spike:    {expected_line}")
        agree = agree and not wrong
    return agree


def lines_per_second(command: Command, log: pathlib.Path) -> float:
    best = float("inf")
    for _ in range(3):
        log.unlink(missing_ok=True)
        start = time.perf_counter()
        subprocess.run(command, check=True)
        best = min(best, time.perf_counter() - start)
    with log.open("rb") as file:
        return sum(1 for _ in file) / best


def measure(stickler: str, folder: pathlib.Path) -> None:
    program, log, driver = folder / "program.elf", folder / "log", folder / "driver.c"
    driver.write_text("#undef main\nint kernel(void);\nint main(void) { for (int i = 0; i < 8; ++i) kernel(); }\n")
    for kernel in ("quicksort", "rounds", "strings"):
        subprocess.run(["riscv64-linux-gnu-gcc", "-O2", "-static", "-Dmain=kernel", TESTS / "kernels" / f"{kernel}.c",
                        driver, "-o", program], check=True)
        ours = lines_per_second([stickler, "trace", "--format", "spike", "-o", log, program], log)
        theirs = lines_per_second(["qemu-riscv64", "-singlestep", "-d", "exec,nochain", "-D", log, program], log)
        print(f"{kernel}: {ours / 1e6:.1f} million lines/s against {theirs / 1e6:.2f}: {ours / theirs:.1f} times")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stickler", default="build/stickler")
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--spike", help="the Spike binary to compare with")
    task.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.speed:
            measure(options.stickler, pathlib.Path(folder))
            return 0
        return 0 if compare(options.stickler, options.spike, pathlib.Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
