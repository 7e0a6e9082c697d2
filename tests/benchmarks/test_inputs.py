from pathlib import Path

import pytest
from support import make_row, write_csv

from accuracy.data_sets import H200, HELD_OUT
from accuracy.errors import InputError
from accuracy.measurements import read_rows
from accuracy.sweep_files import read_problems

SWEEP = """\
# A comment of several words is no class.
l2: warm
problems:
  - {kernel: gemm, m: 1, n: 8, k: 8}
  # decode
  - {kernel: gemm, m: [2, 3], n: 8, k: 8, configs: {stages: [2, 3]}}  # neither
  # ragged
  - kernel: gemm
    m: 5
    n: 8
    k: 8
    gather: no
    l2: cold
"""


def write_sweep(root: Path, name: str, text: str = SWEEP) -> Path:
    path = root / "configs/sweeps" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_comment_names_the_class_of_the_problems_below_it(tmp_path: Path) -> None:
    problems = read_problems(write_sweep(tmp_path, "any.yaml"))
    assert [(problem.class_name, problem.shape[0], problem.settings["l2"]) for problem in problems] == [
        (None, 1, "warm"),
        ("decode", 2, "warm"),
        ("decode", 3, "warm"),
        ("ragged", 5, "cold"),
    ]
    assert problems[-1].settings["gather"] == "no"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a mapping"),
        ("problems: [", "bad.yaml"),
        ("kind: sweep", "'problems' is missing"),
        ("problems: [{kernel: gemm, m: 1, n: 1}]", "'k' is missing"),
        ("problems: [{kernel: gemm, m: [1, 2], n: 1, k: 1, sample: 1}]", "sample"),
    ],
)
def test_a_bad_sweep_file_is_explained(tmp_path: Path, text: str, message: str) -> None:
    with pytest.raises(InputError, match=message):
        read_problems(write_sweep(tmp_path, "bad.yaml", text))


def test_a_shape_with_no_class_is_named(tmp_path: Path) -> None:
    write_sweep(tmp_path, "held_out.yaml")
    with pytest.raises(InputError, match="has 1x8x8"):
        HELD_OUT.by_class(tmp_path, [make_row(m=2, n=8, k=8), make_row(m=1, n=8, k=8)])


def test_a_machines_own_sweep_file_comes_first(tmp_path: Path) -> None:
    assert H200.sweep(tmp_path).name == "held_out.yaml"
    write_sweep(tmp_path, "held_out_h200.yaml")
    assert H200.sweep(tmp_path).name == "held_out_h200.yaml"
    assert HELD_OUT.sweep(tmp_path).name == "held_out.yaml"


def test_untimed_wrong_and_event_timed_rows_are_left_out(tmp_path: Path) -> None:
    rows = [make_row(1), make_row(2, correct="false"), make_row(3, timer="cuda_events")]
    table = [*(row.cells for row in rows), {**rows[0].cells, "measured_us": ""}]
    assert [row.measured_us for row in read_rows(write_csv(tmp_path / "rows.csv", table))] == [1]


@pytest.mark.parametrize(("time", "message"), [("", "no row has"), ("soon", r"csv:2: "), ("0", "positive")])
def test_a_bad_time_is_explained(tmp_path: Path, time: str, message: str) -> None:
    with pytest.raises(InputError, match=message):
        read_rows(write_csv(tmp_path / "rows.csv", [{**make_row().cells, "measured_us": time}]))
