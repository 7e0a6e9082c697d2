"""A user's names stay text in all that is written about a program."""

import csv
import json
import os
import runpy
from html.parser import HTMLParser
from pathlib import Path

import pytest
import torch
from test_commands import answer, run

SOURCE = """
import wsmodel, wsmodel.language as tl

@wsmodel.jit(knobs={"Größe": [64], "_B": [64, 128]})
def 核(入力のテンソルの先頭のアドレス, float, länge, template, asm, no,
       Größe: tl.constexpr, _B: tl.constexpr):
    α = 入力のテンソルの先頭のアドレス + no - 2
    threadIdx = tl.program_id(0) * _B + tl.arange(0, _B)
    é = tl.zeros((_B,), tl.float32)
    for goto in range(länge):
        __syncthreads = tl.load(α + threadIdx + goto)
        é += __syncthreads
    if template < asm:
        tl.device_print('"); */ %s %n \\\\\\n#error é', länge)
    tl.store(float + threadIdx, é + Größe)
"""
NASTY = "=1+1,\"a\" 'b' <!--<script>é\n#error ??"


@pytest.fixture(params=[NASTY, os.fsdecode(b"latin \xe9")], ids=["markup", "not UTF-8"])
def kernel(request, tmp_path):
    """Its path also has the end of a comment, and that of a script."""
    folder = tmp_path / "a*" / "<" / "script>"
    folder.mkdir(parents=True)
    (path := folder / f"{request.param}\\").write_text(SOURCE, encoding="utf-8")
    made = runpy.run_path(str(path))["核"]
    made.fn.__name__ += request.param
    return made


def arguments(device):
    return torch.randn(200, device=device), torch.zeros(128, device=device), 3, 7, 5, 2


def grid(meta):
    return (128 // meta["_B"],)


@pytest.mark.filterwarnings("ignore:(?s).*would run slowly")
def test_the_generated_code_compiles_and_is_right(kernel, device):
    x, y, *sizes = arguments(device)
    pins = {"_B": 64, "config": {"math_warps": 1, "ctas_per_sm": 1}}
    kernel[grid](x, y, *sizes, **pins)
    torch.testing.assert_close(y, x[:128] + x[1:129] + x[2:130] + 64)
    lines = kernel.generate[grid](x, y, *sizes, **pins).source.splitlines()
    assert not any(line.startswith("#error") or ("//" in line and line.endswith("\\")) for line in lines)


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, _attributes):
        self.found.append(tag)


def test_a_report_has_no_more_tags_and_a_sweep_no_more_cells(kernel, tmp_path, monkeypatch):
    monkeypatch.setenv("WSMODEL_BINARY", os.path.realpath(os.environ.get("WSMODEL_BINARY", "build/wsmodel")))
    monkeypatch.chdir(tmp_path)
    text = kernel.export[grid](*arguments("cpu"), path=NASTY)
    lines = ["source: plain.py" if line.startswith("source:") else line for line in text.split("\n")]
    (tmp_path / "plain.yaml").write_text("\n".join(lines), encoding="utf-8")
    pages = []
    for file in (NASTY, "plain.yaml"):
        answer("simulate", file, "--html", "page.html", "--trace", "trace.json")
        assert json.loads((tmp_path / "trace.json").read_text(encoding="utf-8"))["traceEvents"]
        pages.append((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert Tags(pages[0]).found == Tags(pages[1]).found
    assert pages[0].count("<!--") == pages[1].count("<!--")

    # The source is only named.
    Path(kernel.fn.__code__.co_filename).unlink()
    (tmp_path / "sweep.yaml").write_text(json.dumps({"problems": [{"kernel": NASTY}]}))
    result = run("sweep", "sweep.yaml", "-o", "rows.csv")
    assert result.returncode == 0, result.stderr
    with (tmp_path / "rows.csv").open(encoding="utf-8", newline="") as file:
        header, row = csv.reader(file)
    assert len(set(header)) == len(header) == len(row)
    cells = dict(zip(header, row, strict=True))
    # A row stays one line, and a setting cannot have the name of a keyword of C++.
    assert (cells["kernel"], cells["template_"]) == ("'" + NASTY.replace("\n", " "), "7")
    assert not any(cell.startswith(("=", "+", "@")) for cell in row)
