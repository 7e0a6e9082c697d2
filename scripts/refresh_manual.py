"""Rewrites what the manual takes from the program: the examples' outputs, and the tables of settings.

Usage: [WSMODEL_BINARY=build/wsmodel] build/venv/bin/python scripts/refresh_manual.py [PAGE...]

A page's blocks are read in order, in an empty folder that has configs/ and data/, and with the GPU hidden:

- A block whose first line is `# NAME.py` or `# NAME.yaml` is saved under that name.
- In a `console` block, each line after `$ ` runs in bash, and its output follows it. A command that is meant
  to fail ends in `# fails with status N`, and its error is shown too.
- In an `sh` block, a `wsmodel` command needs a GPU, and must get as far as saying so. The other lines build,
  install or benchmark, and do not run.
- The table after `<!-- settings of FAMILY -->` comes from the command's help and defaults.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)$", re.MULTILINE)
FILE_NAME = re.compile(r"# (\w+\.(?:py|yaml))\n")
SETTINGS = re.compile(r"^(<!-- settings of (\w+) -->\n\n)(?:\|.*\n)*", re.MULTILINE)
NO_GPU = 3
# No default has one of these values, unless it follows that size.
REQUIRED = {"gemm": {"m": 192, "n": 320, "k": 448}, "attention": {"heads": 6, "seq": 200, "head_dim": 64}}


class ExampleError(Exception):
    pass


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def binary() -> Path:
    return Path(os.environ.get("WSMODEL_BINARY", ROOT / "build/wsmodel")).resolve()


def output_of(*arguments: str) -> str:
    return subprocess.run([binary(), *arguments], capture_output=True, text=True, check=True).stdout


def flags(family: str, section: str) -> dict[str, str]:
    """The help text of each key under `Problem` or `Knobs`."""
    listed = output_of("predict", family, "--help").partition(f"\n{section}")[2].partition("\n\n")[0]
    found = re.findall(r"^  --([\w-]+) \S+ +(.*)$", listed, re.MULTILINE)
    return {name.replace("-", "_"): meaning for name, meaning in found}


def settings_table(family: str) -> str:
    required = REQUIRED[family]
    sizes = [f"--{key.replace('_', '-')}={value}" for key, value in required.items()]
    problem = json.loads(output_of("predict", family, *sizes, "--changes=0", "--json"))["problem"]
    followed: dict[int | str, str] = {value: key for key, value in required.items()}
    rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for key, meaning in flags(family, "Problem").items():
        if key in required:
            default = "required"
        elif key in problem:
            default = f"`{followed.get(problem[key], problem[key])}`"
        else:
            default = "shorthand"
        # The packed types are too many to list.
        shown = re.sub(r"int1, .*", "or a [packed type](packed-weights.md#types)", meaning)
        rows.append(f"| `{key}` | {default} | {shown} |")
    return "\n".join(rows) + "\n"


class Terminal:
    """Where a page's reader types."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for name in ("configs", "data"):
            (folder / name).symlink_to(ROOT / name)
        (folder / "scripts").mkdir()
        for name in ("run", "wsmodel"):
            (folder / "scripts" / name).symlink_to(binary())
        self.environment = os.environ | {
            "CUDA_VISIBLE_DEVICES": "",
            "PATH": f"{folder / 'scripts'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "python"),
            "WSMODEL_CACHE_DIR": str(folder / "cache"),
            "WSMODEL_LIBRARY": str(binary().with_name("libwsmodel.so")),
        }

    def run(self, command: str, status: int) -> str:
        """Progress goes to stderr and differs from run to run, so only a failure's stderr is shown."""
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != status:
            raise ExampleError(f"{command}\nended with {result.returncode}, not {status}:\n{result.stderr}")
        printed = result.stdout + (result.stderr if status else "")
        return "".join(f"{line.rstrip()}\n" for line in printed.splitlines())

    def follow(self, block: re.Match[str]) -> str:
        """Does what a block says, and returns it as it should read."""
        language, text = block.groups()
        if name := FILE_NAME.match(text):
            (self.folder / name[1]).write_text(text, encoding="utf-8")
        elif language == "sh":
            for command in re.findall(r"^wsmodel .*", text, re.MULTILINE):
                self.run(command, NO_GPU)
        elif language == "console":
            session = ""
            for command in COMMAND.findall(text):
                failure = re.search(r"# fails with status (\d+)$", command)
                session += f"$ {command}\n{self.run(command, int(failure[1]) if failure else 0)}"
            return f"```console\n{session}```"
        return block[0]


def refreshed(text: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        text = BLOCK.sub(Terminal(Path(folder)).follow, text)
    return SETTINGS.sub(lambda table: table[1] + settings_table(table[2]), text)


def main() -> None:
    for page in [Path(name) for name in sys.argv[1:]] or pages():
        old = page.read_text(encoding="utf-8")
        try:
            new = refreshed(old)
        except ExampleError as error:
            sys.exit(f"{page}: {error}")
        if new != old:
            page.write_text(new, encoding="utf-8")
            print(f"rewrote {os.path.relpath(page)}")


if __name__ == "__main__":
    main()
