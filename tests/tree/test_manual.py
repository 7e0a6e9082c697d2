"""Each page's commands, in order and with the GPU hidden."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

NO_GPU = 3
# What a page takes its reader to have.
OWN_FILES = {
    "config.json": "configs/models/llama3_8b.json",
    "shapes.csv": "configs/shapes/attention.csv",
    "big.yaml": "configs/sweeps/bandwidth.yaml",
    "profiler.gemm.csv": "data/h100/cutlass.csv",
}


def commands_of(page):
    blocks = re.findall(
        r"^```\n(.*?)^```$", re.sub(r"(?ms)^```\w+\n.*?^```$", "", page.read_text()), re.M | re.S
    )
    lines = re.sub(r"\\\n *", "", "".join(blocks)).splitlines()
    # Two spaces start a remark.
    return [
        shlex.split(line.split("  ")[0])[1:]
        for line in lines
        if line.startswith(("wsmodel ", "scripts/run "))
    ]


def needs_gpu(words):
    return (
        words[0] in ("validate", "tune")
        or "--measure" in words
        or (words[0] == "calibrate" and "--from" not in words)
    )


def every_shard(words):
    if "--shard" not in words:
        return [words]
    count = int(words[words.index("--shard") + 1].split("/")[1])
    return [[word.replace("0", str(shard)) for word in words] for shard in range(count)]


@pytest.mark.parametrize(
    "page",
    [page for page in [Path("README.md"), *sorted(Path("docs").glob("*.md"))] if commands_of(page)],
    ids=str,
)
def test_a_pages_commands_run(page, tmp_path):
    for folder in ("configs", "data"):
        shutil.copytree(folder, tmp_path / folder)
    for name, source in OWN_FILES.items():
        shutil.copy(source, tmp_path / name)
    if example := re.search(r"^```yaml\n(.*?)^```$", page.read_text(), re.M | re.S):
        (tmp_path / "mine.yaml").write_text(example[1])
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "WSMODEL_CACHE_DIR": str(tmp_path / "cache")}
    if script := re.search(r"^```python\n(# (\w+\.py)\n.*?)^```$", page.read_text(), re.M | re.S):
        (tmp_path / script[2]).write_text(script[1])
        library = Path(os.environ["WSMODEL_BINARY"]).with_name("libwsmodel.so")
        package = {"PYTHONPATH": str(Path("python").resolve()), "WSMODEL_LIBRARY": str(library)}
        subprocess.run([sys.executable, script[2]], cwd=tmp_path, env=environment | package, check=True)
    unmeasured = set()
    for words in (each for command in commands_of(page) for each in every_shard(command)):
        if unmeasured.intersection(words):
            continue
        arguments = [
            each for word in words for each in (sorted(tmp_path.glob(word)) if "*" in word else [word])
        ]
        result = subprocess.run(
            [os.environ["WSMODEL_BINARY"], *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            check=False,
        )
        assert result.returncode == (NO_GPU if needs_gpu(words) else 0), (words, result.stderr)
        if words[0] == "calibrate" and needs_gpu(words):
            unmeasured.add(words[words.index("-o") + 1])
