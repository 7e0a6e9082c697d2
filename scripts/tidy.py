"""Runs clang-tidy on several files at once, as one file takes longer over its headers than over itself.

Usage: tidy.py CLANG_TIDY BUILD_FOLDER FILE...
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

MOST_FILES = 12
# Inlined, the standard library uses up the analyzer's budget before it has seen much of a function.
ANALYZER = ["-Xclang", "-analyzer-config", "-Xclang", "c++-stdlib-inlining=false"]


@dataclass
class Batch:
    flags: list[str]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_by_file(build: Path) -> dict[Path, list[str]]:
    """Only those that change what the code means."""
    return {
        Path(entry["file"]): re.findall(r"(?<= )(?:-[DIW]|-std=|-isystem )\S+", entry["command"])
        for entry in json.loads((build / "compile_commands.json").read_text())
    }


def private_names(text: str) -> set[str]:
    """What its unnamed namespaces declare, which another file of the batch may not."""
    blocks = "".join(re.findall(r"^namespace \{\n(.*?)^\}  // namespace$", text, re.DOTALL | re.MULTILINE))
    types = re.findall(r"^(?:class|struct|enum class|enum|using) (\w+) [={:f]", blocks, re.MULTILINE)
    others = re.findall(
        r"^(?!TEST|INSTANT|using|template|namespace)\w.*?(\w+)(?:\(| =|;)", blocks, re.MULTILINE
    )
    return {*types, *others, *re.findall(r"^int (main)\(", text, re.MULTILINE)}


def batches_of(files: list[Path], build: Path) -> list[Batch]:
    known = flags_by_file(build)
    batches: list[Batch] = []
    for file in sorted(files):
        # A program that a test builds by itself has no entry.
        flags = known.get(file.resolve(), ["-std=c++20", "-Iinclude"])
        names = private_names(file.read_text())
        has_room = (
            b for b in batches if b.flags == flags and len(b.files) < MOST_FILES and not b.names & names
        )
        batch = next(has_room, None)
        if batch is None:
            batches.append(batch := Batch(flags))
        batch.files.append(file)
        batch.names |= names
    return sorted(batches, key=lambda batch: -len(batch.files))


def check(tidy: str, build: Path, files: list[Path], flags: list[str]) -> bool:
    """A batch with a finding runs again in halves, so that only a file by itself ever fails."""
    source = files[0]
    if len(files) > 1:
        source = build / f"batch_{'_'.join(files[0].parts)}"
        source.write_text("".join(file.read_text() for file in files))
    options = [
        "--quiet",
        "--config-file=.clang-tidy",
        str(source),
        "--",
        *shlex.split(" ".join(flags)),
        *ANALYZER,
    ]
    result = subprocess.run([tidy, *options], capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return True
    if len(files) == 1:
        print(result.stdout or result.stderr, flush=True)
        return False
    findings = re.findall(r"error: .*", result.stdout)
    print(f"checking {files[0]} and {len(files) - 1} more in halves:", *findings[:9], sep="\n  ", flush=True)
    halves = [check(tidy, build, half, flags) for half in (files[::2], files[1::2])]
    return all(halves)


def main() -> int:
    tidy, build, files = sys.argv[1], Path(sys.argv[2]), [Path(name) for name in sys.argv[3:]]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(
            pool.map(lambda batch: check(tidy, build, batch.files, batch.flags), batches_of(files, build))
        )
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
