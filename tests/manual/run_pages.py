#!/usr/bin/env python3
"""Runs the commands in the ```console blocks of README.md and docs/.

Each page runs in a scratch folder that links to the checkout's files, but has an empty build/. The lines shown under
a command must appear in its output, in order; numbers and spacing may differ, and `...` stands for anything. A
command that shows no output must exit with 0, or with 1 for findings. `./dev` commands build the project, so they are
left out.
"""
import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parents[2]
NUMBER = re.compile(r"0x[0-9a-f]+|\b[0-9a-f]{8}\b|\d+(?:[.,]\d+)*")


def commands(page: Path) -> Iterator[tuple[str, list[str]]]:
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S):
        for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
            command, *shown = entry.splitlines()
            if not command.startswith("./dev"):
                yield command, [line for line in shown if line.strip()]


def outline(line: str) -> str:
    return " ".join(NUMBER.sub("0", line).split())


def first_missing(shown: list[str], output: str) -> str | None:
    remaining = map(outline, output.splitlines())
    for line in shown:
        pattern = ".*".join(re.escape(part.strip()) for part in outline(line).split("..."))
        if line.strip() != "..." and not any(re.fullmatch(pattern, actual) for actual in remaining):
            return line
    return None


def failures(page: Path, stickler: Path) -> Iterator[str]:
    environment = {**os.environ, "PATH": f"{stickler.resolve().parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "build").mkdir()
        for entry in ROOT.iterdir():
            if entry.name != "build":
                (Path(folder) / entry.name).symlink_to(entry)
        for command, shown in commands(page):
            result = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, timeout=600, text=True,
                                    stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            if missing := first_missing(shown, result.stdout):
                yield f"{page.name}: $ {command}\ndoes not print: {missing}\n{result.stdout[:4000]}"
            elif not shown and result.returncode not in (0, 1):
                yield f"{page.name}: $ {command}\nexits with {result.returncode}\n{result.stdout[:4000]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="*", default=sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]))
    parser.add_argument("--stickler", type=Path, default=ROOT / "build/stickler")
    options = parser.parse_args()
    total = sum(len(list(commands(page))) for page in options.pages)
    failed = [failure for page in options.pages for failure in failures(page, options.stickler)]
    print(*failed, f"{total - len(failed)} of {total} commands do what the manual shows", sep="\n")
    return int(bool(failed) or total == 0)


if __name__ == "__main__":
    sys.exit(main())
