"""The timer that the benchmarks of single kernels share."""

import statistics
import time
from collections.abc import Callable, Sequence

import torch
from torch.profiler import ProfilerActivity, profile

REPETITIONS = 11
BLOCKING_CYCLES = 1_500_000
#: For a job of many launches, which the host must have queued before the first starts.
LONG_BLOCKING_CYCLES = 15_000_000


def median_us(
    jobs: Sequence[Callable[[], object]], rest_s: float, blocking_cycles: int = BLOCKING_CYCLES
) -> list[float]:
    """The jobs take turns, each on a cold L2 after a rest, queued behind a blocking kernel."""
    junk = torch.zeros(64 << 20, dtype=torch.int32, device="cuda")
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for job in [*jobs] * REPETITIONS:
            torch.cuda.synchronize()
            time.sleep(rest_s)
            junk.max()
            torch.cuda._sleep(blocking_cycles)
            job()
            torch.cuda._sleep(1)
        torch.cuda.synchronize()
    events = sorted(
        (event.time_range.start, event.time_range.end, event.name)
        for event in profiler.events()
        if event.device_type.name == "CUDA"
    )
    marks = [i for i, (_, _, name) in enumerate(events) if "spin_kernel" in name]
    if len(marks) != 2 * len(jobs) * REPETITIONS:
        raise RuntimeError("the profiler lost some kernels")
    # A dependent launch may start while the blocking kernel ends.
    spans = [
        max(end for _, end, _ in events[first + 1 : last]) - max(events[first + 1][0], events[first][1])
        for first, last in zip(marks[::2], marks[1::2], strict=True)
    ]
    return [statistics.median(spans[i :: len(jobs)]) for i in range(len(jobs))]


def rest_for(flop: float) -> float:
    """Seconds, about ten times as long as the product takes, which keep the GPU below its power limit."""
    return max(1e-3, 10 * flop / 5e14)
