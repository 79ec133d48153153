#!/usr/bin/env python3
"""Runs `stickler check` for the EXPECT lines of some programs, and prints those that come out otherwise."""
import argparse
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

EXPECTATION = re.compile(r"EXPECT: (\S+) (.*) => (\S+)(?: \[(warning|note)\])?")
OPTIONS = re.compile(r"OPTIONS: (.*)")
SEVERITIES = ["error", "warning", "note"]


@dataclass(frozen=True)
class Case:
    source: Path
    options: str
    compiler: str
    flags: str
    kinds: str
    severity: str

    @property
    def program(self) -> str:
        return "riscv64-unknown-elf-gcc" if self.compiler == "gcc-12" else self.compiler


def cases_in(source: Path, first_only: bool) -> list[Case]:
    text = source.read_text()
    options = " ".join(OPTIONS.findall(text))
    if "hexagon" in source.parts:
        options += " --target hexagon"
    cases = [Case(source, options, compiler, flags, kinds, severity or "error")
             for compiler, flags, kinds, severity in EXPECTATION.findall(text)]
    if not first_only:
        return cases
    usual = [case for case in cases if case.compiler in ("clang-22", "gcc-12")]
    faulty = [case for case in usual if case.kinds != "clean"] or usual
    # The length of the name spreads the programs over both compilers.
    return [faulty[len(source.name) % len(faulty)]] if faulty else []


def problem_with(case: Case, stickler: Path) -> str:
    command = [str(stickler), "check", case.source.name, "--cc", case.program, "--format", "json",
               *case.options.split(), "--", *case.flags.split()]
    done = subprocess.run(command, cwd=case.source.parent, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        return f"status {done.returncode}: {json.loads(done.stdout or '{}').get('reason', done.stderr)}"
    findings = json.loads(done.stdout)["findings"]
    if done.returncode != any(finding["severity"] == "error" for finding in findings):
        return f"status {done.returncode} does not fit the findings"
    severe_enough = SEVERITIES[:SEVERITIES.index(case.severity) + 1]
    counted = [finding for finding in findings if finding["severity"] in severe_enough]
    kind = counted[0]["kind"] if counted else "clean"
    return "" if kind in case.kinds.split("|") else f"got {kind}" + (f": {counted[0]['message']}" if counted else "")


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
                print(f"{case.source}: {case.compiler} {case.flags}: expected {case.kinds}, {problem}", flush=True)
    print(f"{len(runnable) - wrong} of {len(runnable)} right; {len(cases) - len(runnable)} need a missing compiler")
    return int(wrong != 0 or not runnable)


if __name__ == "__main__":
    sys.exit(main())
