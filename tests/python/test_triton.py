import math
import runpy
import statistics
from pathlib import Path

import pytest
import torch

import wsmodel
from wsmodel.triton import perf_model

CONFIG = {"num_stages": 3, "num_warps": 8, "num_ctas": 1}


def test_the_top_three_keep_the_measured_speed():
    shares = runpy.run_path("benchmarks/triton_matmul/judge.py")["shares"](
        Path("data/h100/triton_held_out.csv")
    )
    assert len(shares) >= 10
    assert statistics.geometric_mean(shares.values()) >= 0.97


def test_takes_the_tutorials_names_and_inductors():
    tutorial = perf_model(
        M=512, N=512, K=512, BLOCK_SIZE_M=128, BLOCK_SIZE_N=256, BLOCK_SIZE_K=64, GROUP_SIZE_M=8, **CONFIG
    )
    assert (
        tutorial
        == perf_model(m=512, n=512, k=512, BLOCK_M=128, BLOCK_N=256, BLOCK_K=64, GROUP_M=8, **CONFIG)
        < math.inf
    )
    with pytest.raises(wsmodel.InputError, match="BLOCK_SIZE_M or BLOCK_M"):
        perf_model(M=512, N=512, K=512, **CONFIG)


def test_a_config_that_does_not_fit_comes_last():
    blocks = {"M": 512, "N": 512, "K": 512, "BLOCK_M": 128, "BLOCK_N": 256, "BLOCK_K": 128}
    assert perf_model(**blocks, **CONFIG) == math.inf
    assert perf_model(a=torch.empty(1, dtype=torch.int8), **blocks, **CONFIG) < math.inf


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_prunes_tritons_autotuner(monkeypatch):
    import triton

    monkeypatch.syspath_prepend("benchmarks/triton_matmul")
    import measure

    configs = [
        triton.Config(
            {"block_m": m, "block_n": n, "block_k": k, "group": 8}, num_stages=stages, num_warps=warps
        )
        for m, n, k, stages, warps in measure.CONFIGS
    ]
    tuned = triton.autotune(
        configs, ["m", "n", "k"], prune_configs_by={"perf_model": perf_model, "top_k": 3}
    )(measure.product)
    a, b, d = measure.operands(1024, 2048, 512)
    tuned[lambda own: (1024 // own["block_m"] * (2048 // own["block_n"]),)](a, b, d, 1024, 2048, 512)
    assert len(tuned.configs_timings) == 3
    torch.testing.assert_close(d, a @ b, rtol=2**-9, atol=0.01)
