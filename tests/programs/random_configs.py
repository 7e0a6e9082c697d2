"""Schedules that the solver would not pick first must be right too."""

import contextlib
import random

from program_cases import Asking
from wsmodel import InputError

WITH_DOTS = {
    "math_warpgroups": [1, 2, 2, 3, 4],
    "column_warpgroups": [1, 1, 2],
    "schedule": ["cooperative", "pingpong"],
    "overlap": ["no", "yes"],
    "cluster_n": [1, 2, 2, 4],
    "cluster_m": [1, 2],
    "ctas_per_sm": [1, 2],
    "persistent": ["yes", "yes", "no"],
    "order": ["in_rows", "paired", "longest_first"],
    "stages": [1, 2, 3],
    "outer_stages": [1, 2],
    "store_buffers": [1, 2],
}
WITHOUT = {
    "math_warps": [1, 2, 4, 8, 16],
    "loader": ["lanes", "tma"],
    "persistent": ["yes", "no"],
    "stages": [1, 2, 3],
}


def drawn_config(seed, run, kernel):
    """Pins one knob after another, wherever that leaves a legal config. `run` calls a kernel."""

    def predict(**options):
        run(asking := Asking(kernel.predict, **options))
        return asking.answer

    draw, config = random.Random(seed), {}
    known = predict(config={}, engine="analytic").config
    values = WITH_DOTS if "schedule" in known else WITHOUT
    for name in draw.sample(sorted(values.keys() & known.keys()), len(values.keys() & known.keys())):
        with contextlib.suppress(InputError):
            predict(config=(tried := config | {name: draw.choice(values[name])}), engine="analytic")
            config = tried
    return config
