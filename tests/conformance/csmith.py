#!/usr/bin/env python3
"""Runs programs from Csmith: each must print the same checksum on Stickler as under QEMU.

Seeds take the target's optimisation levels in turn. Some programs never end, and count as failing under QEMU.
"""

import subprocess
import sys
from pathlib import Path

import torture

# In the form that the torture tests use to ask for options.
HEADING = b'/* { dg-options "-I/usr/include/csmith" } */\n'


def generate(folder: Path, seed: int) -> Path:
    source = folder / f"{seed}.c"
    if not source.exists():
        folder.mkdir(parents=True, exist_ok=True)
        done = subprocess.run(["csmith", "--seed", str(seed), "--max-funcs", "5"], cwd=folder, capture_output=True,
                              check=True)
        source.write_bytes(HEADING + done.stdout)
    return source


def main() -> int:
    parser = torture.make_parser(__doc__, torture.ROOT / "build" / "csmith")
    parser.set_defaults(target="hexagon", peer_seconds=5)
    parser.add_argument("--count", type=int, default=600, metavar="N", help="run seeds 1 to N")
    arguments = parser.parse_args()
    levels = torture.TARGETS[arguments.target].levels
    return torture.judge_all(arguments, [(generate(arguments.work / "csmith", seed), levels[seed % len(levels)])
                                         for seed in range(1, arguments.count + 1)])


if __name__ == "__main__":
    sys.exit(main())
