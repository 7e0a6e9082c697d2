#!/usr/bin/env python3
"""Prints codegen/taken_names.inc: the names that nvcc's headers keep from a generated file. Needs nvcc."""

import re
import subprocess
import tempfile
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# As in codegen/names.cpp.
PREFIXED = re.compile(r"cu(da)?[A-Z]|CU(DA)?_|CUDART_|SYS_|pthread_|PTHREAD_")


def nvcc(source: Path, *flags: str) -> str:
    """Returns all that it prints."""
    command = ["nvcc", "-gencode=arch=compute_90a,code=sm_90a", *flags, source.name]
    done = subprocess.run(command, cwd=source.parent, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def main() -> None:
    template = (ROOT / "kernels/device/file.cu.in").read_text()
    includes = "".join(re.findall(r"^#include .*\n", template, re.MULTILINE))
    keywords = re.search(r"keywords =(.*?);", (ROOT / "codegen/names.cpp").read_text(), re.DOTALL)
    assert keywords is not None
    macros: set[str] = set()
    declared: set[str] = set()
    for standard in ("-Xcompiler=-std=gnu++17", "-std=c++20"):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder) / "probe.cu"
            source.write_text(includes + "__global__ void probe_kernel() {}\n")
            macros |= set(
                re.findall(r"^#define ([A-Za-z]\w*)", nvcc(source, standard, "-E", "-Xcompiler=-dM"), re.M)
            )
            nvcc(source, standard, "-c", "--keep")
            # nvcc declares these in the code that it adds to the file.
            declared |= set(
                re.findall(r"long (\w+)\[", "".join(f.read_text() for f in Path(folder).glob("*fatbin.c")))
            )
            text = "".join(file.read_text() for file in Path(folder).glob("*.ii"))
            words = sorted(
                set(re.findall(r"\b[A-Za-z]\w*", text)) - macros - set(re.findall(r"\w+", keywords[1]))
            )
            probes = "".join(
                f'extern "C" int {word}(const struct probe_args*, void*) {{ return 0; }}\n' for word in words
            )
            source.write_text(includes + "#line 1\n" + probes)
            log = nvcc(source, standard, "-c", "-Xcudafe=--error_limit=100000")
            declared |= {words[int(line) - 1] for line in re.findall(r"probe\.cu\((\d+)\): error", log)}
    print("// Written by scripts/taken_names.py.")
    for title, names in (("macros", macros), ("declarations", declared - macros)):
        lines = textwrap.fill(" ".join(sorted(name for name in names if not PREFIXED.match(name))), 110)
        print(f'\nconstexpr const char* {title} = R"(\n{lines}\n)";')


if __name__ == "__main__":
    main()
