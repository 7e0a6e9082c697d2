"""Runs clang-tidy on several files at once, as one file takes longer over its headers than over itself.
A file that has passed is not checked again until it, one of its headers or the checks change.

Usage: tidy.py CLANG_TIDY CONFIG BUILD_FOLDER FILE...
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

MOST_FILES = 40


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


@cache
def sources_of(file: Path) -> frozenset[Path]:
    """The file, and all of the project's that it includes."""
    names = re.findall(r'^#include ["<](.+)[">]', file.read_text(), re.MULTILINE)
    own = [path for name in names for path in (Path(name), "include" / Path(name)) if path.is_file()]
    return frozenset({file}.union(*map(sources_of, own)))


class Tidy:
    def __init__(self, program: str, config: Path, build: Path) -> None:
        self.command = [program, "--quiet", f"--config-file={config}"]
        self.checks = subprocess.check_output([program, "--version"]) + config.read_bytes()
        self.build = build
        self.flags = flags_by_file(build)
        (build / "passed").mkdir(exist_ok=True)

    def flags_of(self, file: Path) -> list[str]:
        # A program that a test builds by itself has no entry.
        return self.flags.get(file.resolve(), ["-std=c++20", "-Iinclude"])

    def mark_of(self, file: Path) -> Path:
        """It exists if the file has passed as it is now."""
        texts = [
            self.checks,
            *map(str.encode, self.flags_of(file)),
            *map(Path.read_bytes, sorted(sources_of(file))),
        ]
        return self.build / "passed" / hashlib.sha256(b"\0".join(texts)).hexdigest()

    def batches_of(self, files: list[Path]) -> list[Batch]:
        batches: list[Batch] = []
        for file in sorted(files):
            flags = self.flags_of(file)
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

    def check(self, files: list[Path], flags: list[str]) -> bool:
        """A batch that does not compile as one runs again in halves."""
        marks = [self.mark_of(file) for file in files]
        texts = [file.read_text() for file in files]
        source = self.build / f"batch_{'_'.join(files[0].parts)}"
        source.write_text("".join(texts))
        # One file's locals would seem to shadow another's names. The build warns of real shadowing.
        command = [*self.command, str(source), "--", *shlex.split(" ".join(flags)), "-Wno-shadow"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            for mark in marks:
                mark.touch()
            return True
        if len(files) > 1 and (error := re.search(r"error: .*clang-diagnostic-error\]", result.stdout)):
            print(f"checking {files[0]} and {len(files) - 1} more in halves: {error[0]}", flush=True)
            halves = [self.check(half, flags) for half in (files[::2], files[1::2])]
            return all(halves)
        places = [
            f"{file}:{1 + line}"
            for file, text in zip(files, texts, strict=True)
            for line in range(text.count("\n"))
        ]
        in_batch = rf"\S*{re.escape(source.name)}:(\d+)"
        print(
            re.sub(in_batch, lambda found: places[int(found[1]) - 1], result.stdout or result.stderr),
            flush=True,
        )
        return False


def main() -> int:
    tidy = Tidy(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    files = [file for file in map(Path, sys.argv[4:]) if not tidy.mark_of(file).exists()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda batch: tidy.check(batch.files, batch.flags), tidy.batches_of(files)))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
