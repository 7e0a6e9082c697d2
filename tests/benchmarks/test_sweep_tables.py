from support import make_row

from accuracy.measurements import Row
from accuracy.sweep_tables import sweep_text, text_by_kind


def attention_row(heads: int, measured_us: float, sim_us: float, rank: str = "", origin: str = "grid") -> Row:
    return make_row(measured_us, sim_us, kernel="attention", heads=heads, rank=rank, origin=origin)


def test_each_problem_is_judged_against_its_own_best() -> None:
    text = sweep_text(
        [
            attention_row(8, 100, 102, rank="1"),
            attention_row(8, 90, 99, origin="climb"),
            attention_row(8, 200, 100),
            attention_row(16, 400, 384, rank="1"),
            attention_row(16, 500, 500, rank="2"),
            attention_row(16, 410, 410, origin="climb"),
        ]
    )
    assert "| First picks | 2 | 3.0% | 3.0% | 3.9% | 4.0% | – | – |" in text
    assert "| The solver's short lists | 3 | 2.0% |" in text
    assert "| Within 1.5× of the best | 5 | 3.2% |" in text
    assert "| All | 6 | 11.0% |" in text
    assert (
        "Over 2 problems, the first pick reaches 95.0% of the measured best on average, and 90.0% at" in text
    )


def test_kinds_of_gemm_and_loads_of_groups_are_judged_apart() -> None:
    text = text_by_kind(
        [
            make_row(100, 110, dtype_a="bf16", dtype_b="int4", rank="1"),
            make_row(100, 102, groups="8", skew="0", rank="1"),
            make_row(200, 208, groups="8", skew="100", rank="1"),
        ]
    )
    weights, groups = text.split("Groups:")
    assert "Low-bit weights:" in weights
    assert "| First picks | 1 | 10.0% |" in weights
    assert "| First picks | 2 | 3.0% |" in groups
