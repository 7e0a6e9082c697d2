from dataclasses import astuple
from itertools import product

import pytest
from support import make_row

from accuracy.measurements import near_best
from accuracy.picks import PickQuality, first_pick_speedups, judge_picks
from accuracy.roofline import Roofline, Work, fit_roofline
from accuracy.summary import interval_coverage, summarize


def test_errors_are_shares_of_the_measured_time() -> None:
    rows = [make_row(10, sim_us) for sim_us in (10, 9, 15)]
    assert astuple(summarize(rows, "sim")) == pytest.approx((3, 0.2, 0.1, 0.46, 0.5))
    assert summarize(rows, "ode") is None


def test_near_best_is_judged_within_each_problem() -> None:
    rows = [make_row(10), make_row(15), make_row(16), make_row(99, l2="warm")]
    assert [row.measured_us for row in near_best(rows)] == [10, 15, 99]


def test_coverage_counts_the_rows_that_have_an_interval() -> None:
    rows = [make_row(time, low_us=9, high_us=11) for time in (8, 9, 11, 12)]
    assert interval_coverage([*rows, make_row(10)]) == 0.5
    assert interval_coverage([make_row(10)]) is None


def test_picks_are_judged_only_against_a_climb() -> None:
    picks = [make_row(10, rank=1), make_row(8, rank=5), make_row(5, rank=6)]
    assert judge_picks(picks) == []
    assert judge_picks([*picks, make_row(4, origin="climb")]) == [PickQuality(first=0.4, top_five=0.5)]


def test_a_rematch_replaces_the_first_times() -> None:
    rows = [make_row(9, rank=1, retimed_us=10), make_row(1), make_row(2, origin="climb", retimed_us=8)]
    assert judge_picks(rows) == [PickQuality(first=0.8, top_five=0.8)]


def test_the_first_pick_of_a_grid_is_the_least_predicted() -> None:
    rows = [make_row(time, rank=1, predicted_us=guess, baseline_us=12) for time, guess in ((6, 9), (8, 7))]
    assert list(first_pick_speedups(rows).values()) == [1.5]


def test_the_roofline_takes_the_slower_of_compute_and_memory() -> None:
    roofline = Roofline(launch_us=2, tflops=100, fp8_tflops=200, gb_per_s=1000)
    cube = {"m": 1000, "n": 1000, "k": 1000}
    rows = [make_row(**cube), make_row(**cube, dtype_a="e4m3", dtype_b="e4m3"), make_row(m=1, n=1000, k=1000)]
    assert roofline.times_us(Work.of(rows)) == pytest.approx([22, 12, 4.004])


def test_the_roofline_fit_recovers_its_constants() -> None:
    truth = Roofline(launch_us=4.5, tflops=720, fp8_tflops=1400, gb_per_s=2900)
    problems = [
        {"m": m, "n": side, "k": side, "dtype_a": dtype, "dtype_b": dtype}
        for m, side, dtype in product((1, 64, 4096), (128, 1024, 8192), ("bf16", "e4m3"))
    ]
    times_us = truth.times_us(Work.of([make_row(**problem) for problem in problems]))
    rows = [make_row(time_us, **problem) for time_us, problem in zip(times_us, problems, strict=True)]
    assert astuple(fit_roofline(rows)) == pytest.approx(astuple(truth), rel=0.01)
