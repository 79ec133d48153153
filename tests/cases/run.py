#!/usr/bin/env python3
"""Runs `stickler check` for the EXPECT lines of some programs, and prints those that come out otherwise."""
import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

EXPECTATION = re.compile(r"EXPECT: (\S+) (.*?) => (\S+)(?: \[(warning|note)\])?(?: blame (\S+))?(?: with (.*))?")
OPTIONS = re.compile(r"OPTIONS: (.*)")
SEVERITIES = ["error", "warning", "note"]
PROGRAMS = {"gcc-12": "riscv64-unknown-elf-gcc", "linux-gcc-12": "riscv64-linux-gnu-gcc"}
ASSEMBLY = ("clang-22 --target=riscv64-unknown-elf -march=rv64gc -mcmodel=medany -O2 -g "
            "-idirafter /usr/lib/picolibc/riscv64-unknown-elf/include -S {in} -o -")


@dataclass(frozen=True)
class Case:
    source: Path
    options: str
    compiler: str
    flags: str
    kinds: str
    severity: str
    blames: str

    @property
    def program(self) -> str:
        return PROGRAMS.get(self.compiler, self.compiler)

    def command(self, stickler: Path) -> list[str]:
        options = shlex.split(self.options.replace("$ASSEMBLY", ASSEMBLY))
        if "hexagon" in self.source.parts and "--target" not in options:
            options += ["--target", "hexagon"]
        return [str(stickler), "check", self.source.name, "--cc", self.program, "--format", "json", *options,
                "--", *self.flags.split()]


def cases_in(source: Path, first_only: bool) -> list[Case]:
    text = source.read_text()
    cases = []
    for line in re.findall(r"EXPECT: .*\S", text):
        match = EXPECTATION.fullmatch(line)
        if not match:
            sys.exit(f"{source}: cannot read '{line}'")
        compiler, flags, kinds, severity, blames, options = match.groups("")
        options = " ".join([*OPTIONS.findall(text), options]).strip()
        cases.append(Case(source, options, compiler, flags, kinds, severity or "error", blames))
    if not first_only:
        return cases
    usual = [case for case in cases if case.compiler in ("clang-22", *PROGRAMS)]
    faulty = [case for case in usual if case.kinds != "clean"] or usual
    # The length of the name spreads the programs over both compilers.
    return [faulty[len(source.name) % len(faulty)]] if faulty else []


def problem_with(case: Case, stickler: Path) -> str:
    done = subprocess.run(case.command(stickler), cwd=case.source.parent, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True)
    report = json.loads(done.stdout or "{}")
    expected, *further = case.kinds.split("+")
    kinds = expected.split("|")
    if done.returncode == 2 and report.get("verdict") == "inconclusive" and "inconclusive" in kinds:
        return ""
    if done.returncode not in (0, 1):
        return f"status {done.returncode}: {report.get('reason', done.stderr)}"
    findings = report["findings"]
    if done.returncode != any(finding["severity"] == "error" for finding in findings):
        return f"status {done.returncode} does not fit the findings"
    if done.returncode == 0 and "clean" in kinds:
        return ""
    severe_enough = SEVERITIES[:SEVERITIES.index(case.severity) + 1]
    first = next((finding for finding in findings if finding["severity"] in severe_enough), None)
    if first is None:
        return "got clean"
    if first["kind"] not in kinds:
        return f"got {first['kind']}: {first['message']}"
    if case.blames and first.get("blame") not in case.blames.split("|"):
        return f"with blame {case.blames}, but got blame {first.get('blame')}"
    missing = set(further) - {finding["kind"] for finding in findings if finding is not first}
    return f"got no {' or '.join(sorted(missing))}" if missing else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="programs, or folders of them")
    parser.add_argument("--stickler", type=Path, default=Path("build/stickler"))
    parser.add_argument("--quick", action="store_true", help="one line of each program, for clang 22 or GCC")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    sources = sorted(source for path in options.paths for source in [path, *path.rglob("*")]
                     if source.suffix in (".c", ".cpp", ".ll"))
    cases = [case for source in sources for case in cases_in(source, options.quick)]
    runnable = [case for case in cases if shutil.which(case.program)]
    wrong = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        problems = pool.map(lambda case: problem_with(case, options.stickler.resolve()), runnable)
        for case, problem in zip(runnable, problems):
            if problem:
                wrong += 1
                build = " ".join(filter(None, (case.compiler, case.flags, case.options)))
                print(f"{case.source}: {build}: expected {case.kinds}, {problem}", flush=True)
    print(f"{len(runnable) - wrong} of {len(runnable)} right; {len(cases) - len(runnable)} need a missing compiler")
    return int(wrong != 0 or not runnable)


if __name__ == "__main__":
    sys.exit(main())
