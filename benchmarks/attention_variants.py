"""Attention's variants beside their predictions, flex_attention and, if it is installed, FlashAttention-3.

Usage: python benchmarks/attention_variants.py [SEED] [NAME ...]
"""

import functools
import importlib
import importlib.util
import random
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

import wsmodel.torch
from predicting import predicted_us
from timing import LONG_BLOCKING_CYCLES, median_us, rest_for

COLUMNS = "wsmodel_us", "predicted_us", "tflops", "gb_per_s", "flex_us", "flash_us"
#: The last queries, which are checked.
CHECKED = 300
Job = Callable[[], Sequence[Tensor]]


class Case(NamedTuple):
    """All are causal, and in BF16 but for an FP8 cache."""

    batch: int
    heads: int
    kv_heads: int
    seq: int
    seq_kv: int
    head_dim: int
    value_dim: int
    window: int | None = None
    softcap: float | None = None
    sinks: bool = False
    alibi: bool = False
    fp8_cache: bool = False
    page_size: int = 0
    has_lengths: bool = False
    backward: bool = False


def cases(seed: int) -> dict[str, Case]:
    draw = random.Random(seed)
    seq = draw.randint(3000, 12000)
    long, decode = Case(2, 32, 32, 8192, 8192, 128, 128), Case(16, 32, 8, 1, 16384, 128, 128)
    gemma = Case(2, 16, 8, 8192, 8192, 256, 256, 1024)
    gpt_oss = Case(2, 64, 8, 8192, 8192, 64, 64, 128, sinks=True)
    return {
        "window": long._replace(window=1024),
        "softcap": long._replace(softcap=50.0),
        "window_drawn": Case(draw.randint(1, 4), 28, 4, seq, seq, 128, 128, draw.randint(300, 3000)),
        "alibi": long._replace(batch=1, alibi=True),
        "gemma": gemma,
        "gpt_oss": gpt_oss,
        "gpt_oss_full": gpt_oss._replace(batch=1, window=None),
        "head_96": long._replace(batch=1, head_dim=96, value_dim=96),
        "head_192_128": long._replace(batch=1, head_dim=192),
        "softcap_lengths": long._replace(batch=1, softcap=50.0, has_lengths=True),
        "fp8_cache": long._replace(batch=1, kv_heads=8, seq=2048, fp8_cache=True),
        "decode_softcap": decode._replace(softcap=50.0),
        "decode_one": decode._replace(batch=1, seq_kv=65536, sinks=True),
        "decode_window": decode._replace(batch=64, window=4096, page_size=64),
        "decode_fp8": decode._replace(fp8_cache=True),
        "decode_page_1": decode._replace(page_size=1),
        "decode_page_16": decode._replace(page_size=16, sinks=True),
        "backward_window": long._replace(window=1024, backward=True),
        "backward_softcap": long._replace(batch=1, softcap=50.0, backward=True),
        "backward_gemma": gemma._replace(backward=True),
    }


class Problem:
    def __init__(self, case: Case) -> None:
        self.case = case
        randn = functools.partial(torch.randn, device="cuda", dtype=torch.bfloat16)
        self.q, self.weights = (randn(case.batch, case.heads, case.seq, each) for each in case[5:7])
        self.k, self.v = (
            randn(case.batch, case.kv_heads, case.seq_kv, each).to(
                torch.float8_e4m3fn if case.fp8_cache else torch.bfloat16
            )
            for each in case[5:7]
        )
        self.sinks = randn(case.heads) if case.sinks else None
        self.slopes = 2 ** -torch.linspace(0.25, 8, case.heads, device="cuda") if case.alibi else None

    def job_of(self, function: Callable[..., Tensor], *inputs: Tensor) -> Job:
        if not self.case.backward:
            return lambda: [function(*inputs)]
        leaves = [each.detach().requires_grad_() for each in inputs]
        return functools.partial(
            torch.autograd.grad, function(*leaves), leaves, self.weights, retain_graph=True
        )

    def ours(self) -> Job:
        case, cache = self.case, [self.k, self.v]
        options: dict[str, Any] = {"window": case.window, "softcap": case.softcap}
        options |= {"sinks": self.sinks, "alibi_slopes": self.slopes, "causal": True}
        if case.has_lengths:
            options["kv_lengths"] = torch.full((case.batch,), case.seq_kv, dtype=torch.int32, device="cuda")
        if case.page_size:
            order = torch.randperm(case.batch * case.seq_kv // case.page_size, device="cuda")
            pages = (
                each.transpose(1, 2).reshape(len(order), case.page_size, case.kv_heads, -1) for each in cache
            )
            cache = [each[order].transpose(1, 2) for each in pages]
            options["block_table"] = order.argsort().int().view(case.batch, -1)
        return self.job_of(lambda *x: wsmodel.torch.ragged_attention(*x, **options)[0], self.q, *cache)

    def peers(self) -> dict[str, Job]:
        """Of the long problems with a window or a soft cap, and nothing else."""
        case, window, cap = self.case, self.case.window, self.case.softcap
        if case.seq != case.seq_kv or case.sinks or not (window or cap):
            return {}

        def is_seen(_batch: Tensor, _head: Tensor, query: Tensor, key: Tensor) -> Tensor:
            return (key <= query) & (key > query - window) if window else key <= query

        flex = functools.partial(
            torch.compile(flex_attention, dynamic=False),
            score_mod=(lambda score, *_: cap * torch.tanh(score / cap)) if cap else None,
            block_mask=create_block_mask(is_seen, None, None, case.seq, case.seq_kv),
            enable_gqa=case.heads != case.kv_heads,
        )
        found = {"flex": self.job_of(flex, self.q, self.k, self.v)}
        if importlib.util.find_spec("flash_attn_interface"):
            function = importlib.import_module("flash_attn_interface").flash_attn_func
            options = {
                "causal": True,
                "window_size": (window - 1 if window else -1, 0),
                "softcap": cap or 0.0,
            }

            def flash(*inputs: Tensor) -> Any:
                return function(*(each.transpose(1, 2) for each in inputs), **options).transpose(1, 2)

            found["flash"] = self.job_of(flash, self.q, self.k, self.v)
        return found

    def check(self, name: str, job: Job) -> None:
        """O or the gradients, of the last sequence's last group of heads."""
        case, group = self.case, self.case.heads // self.case.kv_heads
        rows = case.seq if case.backward else min(case.seq, CHECKED)
        parts = self.q[-1, -group:, -rows:], self.k[-1, -1:], self.v[-1, -1:]
        q, k, v = (each.float().requires_grad_(case.backward) for each in parts)
        keys = torch.arange(case.seq_kv, device="cuda")
        behind = keys[-rows:, None] - keys
        scores = q @ k.mT / case.head_dim**0.5
        if case.softcap:
            scores = case.softcap * torch.tanh(scores / case.softcap)
        if self.slopes is not None:
            scores = scores - self.slopes[-group:, None, None] * behind
        scores = scores.masked_fill((behind < 0) | (behind >= (case.window or case.seq_kv)), -torch.inf)
        logs = scores.logsumexp(-1, keepdim=True)
        if self.sinks is not None:
            logs = logs.logaddexp(self.sinks[-group:, None, None].float())
        expected: Sequence[Tensor] = [(scores - logs).exp() @ v]
        if case.backward:
            expected = torch.autograd.grad(expected, (q, k, v), self.weights[-1, -group:].float())
        for own, right in zip(job(), expected, strict=True):
            error = float((own[-1, -len(right) :, -right.shape[1] :] - right).norm() / right.norm())
            if not error < 2**-7:
                raise RuntimeError(f"{name} is off by {error:.2g} in norm on {case}")


def work_of(case: Case) -> tuple[float, float]:
    """The FLOP of the scores that are seen, and the bytes of the keys and values that are."""
    window = case.window or case.seq_kv
    seen = sum(min(window, case.seq_kv - i) for i in range(case.seq))
    depth = 3 * case.head_dim + 2 * case.value_dim if case.backward else case.head_dim + case.value_dim
    keys = case.batch * case.kv_heads * min(case.seq_kv, window + case.seq - 1)
    return 2 * case.batch * case.heads * seen * depth, keys * sum(case[5:7]) * (1 if case.fp8_cache else 2)


def prepared(case: Case) -> tuple[dict[str, Job], float]:
    """The jobs, which are checked, and the prediction for ours."""
    problem = Problem(case)
    jobs = {"wsmodel": problem.ours(), **problem.peers()}
    for name, job in jobs.items():
        problem.check(name, job)
    return jobs, predicted_us(jobs["wsmodel"])


def report(name: str, case: Case, jobs: dict[str, Job], predicted: float) -> None:
    flop, moved = work_of(case)
    us = dict(zip(jobs, median_us(list(jobs.values()), rest_for(flop), LONG_BLOCKING_CYCLES), strict=True))
    own = us["wsmodel"]
    figures = f"{own:.1f},{predicted:.1f},{flop / own / 1e6:.0f},{moved / own / 1e3:.0f}"
    peers = (f"{us[each]:.1f}" if each in us else "" for each in ("flex", "flash"))
    print(name, *(each or "" for each in case), figures, *peers, sep=",", flush=True)


def main() -> None:
    torch.manual_seed(seed := int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    print("case", *Case._fields, *COLUMNS, sep=",")
    every = cases(seed)
    for name in sys.argv[2:] or every:
        report(name, every[name], *prepared(every[name]))


if __name__ == "__main__":
    main()
