"""Times a plain Triton matmul in each of the 16 configs that Triton's tutorial tunes over.

Usage: python benchmarks/triton_matmul/measure.py SHAPES.yaml > times.csv
judge.py then judges wsmodel's ranking by those times, without a GPU.
"""

import functools
import multiprocessing
import statistics
import sys
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl
import yaml

# The block's M, N and K, stages and warps.
CONFIGS = (
    (128, 256, 64, 3, 8), (64, 256, 32, 4, 4), (128, 128, 32, 4, 4), (128, 64, 32, 4, 4),
    (64, 128, 32, 4, 4), (128, 32, 32, 4, 4), (64, 32, 32, 5, 2), (32, 64, 32, 5, 2),
    (128, 256, 128, 3, 8), (256, 128, 128, 3, 8), (256, 64, 128, 4, 4), (64, 256, 128, 4, 4),
    (128, 128, 128, 4, 4), (128, 64, 64, 4, 4), (64, 128, 64, 4, 4), (128, 32, 64, 4, 4),
)  # fmt: skip
GROUP = 8


@triton.jit  # type: ignore[untyped-decorator, unused-ignore]
def product(
    a: tl.tensor, b: tl.tensor, d: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor,
    block_m: tl.constexpr, block_n: tl.constexpr, block_k: tl.constexpr, group: tl.constexpr,
) -> None:  # fmt: skip
    """All three matrices are row-major, and B is K by N."""
    down, across = tl.cdiv(m, block_m), tl.cdiv(n, block_n)
    band, place = tl.program_id(0) // (group * across), tl.program_id(0) % (group * across)
    height = tl.minimum(down - band * group, group)
    rows = (band * group + place % height) * block_m + tl.arange(0, block_m)
    columns = place // height * block_n + tl.arange(0, block_n)
    depths = tl.arange(0, block_k)
    a_block = a + (rows % m)[:, None] * k + depths[None, :]
    b_block = b + depths[:, None] * n + (columns % n)[None, :]
    sums = tl.zeros((block_m, block_n), tl.float32)
    for done in range(0, k, block_k):
        a_part = tl.load(a_block, depths[None, :] < k - done, 0.0)
        b_part = tl.load(b_block, depths[:, None] < k - done, 0.0)
        sums = tl.dot(a_part, b_part, sums)
        a_block += block_k
        b_block += block_k * n
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(d + rows[:, None] * n + columns[None, :], sums.to(tl.float16), inside)


def launch(config: tuple[int, ...], a: torch.Tensor, b: torch.Tensor, d: torch.Tensor) -> Any:
    block_m, block_n, block_k, stages, warps = config
    (m, k), n = a.shape, b.shape[1]
    grid = (triton.cdiv(m, block_m) * triton.cdiv(n, block_n),)
    return product[grid](
        a, b, d, m, n, k, block_m, block_n, block_k, GROUP, num_stages=stages, num_warps=warps
    )


def operands(m: int, n: int, k: int) -> list[torch.Tensor]:
    return [torch.randn(shape, dtype=torch.float16, device="cuda") for shape in ((m, k), (k, n), (m, n))]


def compile_ahead(config: tuple[int, ...], shapes: list[tuple[int, int, int]]) -> None:
    """Triton compiles again for a size that is 1, or no multiple of 16."""
    for shape in {tuple(1 if size == 1 else 256 + size % 16 for size in shape) for shape in shapes}:
        try:
            launch(config, *operands(*shape))
        except triton.OutOfResources:
            return


def main() -> None:
    shapes = [(p["m"], p["n"], p["k"]) for p in yaml.safe_load(Path(sys.argv[1]).read_text())["problems"]]
    with multiprocessing.get_context("spawn").Pool(len(CONFIGS)) as pool:
        pool.starmap(compile_ahead, [(config, shapes) for config in CONFIGS])
    torch.manual_seed(0)
    print("m,n,k,block_m,block_n,block_k,group,stages,warps,registers,smem_bytes,measured_us,gpu,triton")
    for shape in shapes:
        a, b, d = operands(*shape)
        expected = a.float() @ b.float()
        kernels = {}
        for config in CONFIGS:
            try:
                kernels[config] = launch(config, a, b, d.fill_(torch.nan))
            except triton.OutOfResources:
                continue
            torch.testing.assert_close(d.float(), expected, rtol=2**-9, atol=shape[2] * 2**-16)
        # The autotuner's own timer, in interleaved rounds.
        times: dict[tuple[int, ...], list[float]] = {config: [] for config in kernels}
        for config in [*kernels] * 3:
            call = functools.partial(launch, config, a, b, d)
            times[config].append(triton.testing.do_bench(call, warmup=2, rep=8, return_mode="median") * 1e3)
        for config, kernel in kernels.items():
            facts = (kernel.n_regs, kernel.metadata.shared, f"{statistics.median(times[config]):.2f}")
            print(
                *shape,
                *config[:3],
                GROUP,
                *config[3:],
                *facts,
                torch.cuda.get_device_name(),
                triton.__version__,
                sep=",",
                flush=True,
            )


if __name__ == "__main__":
    main()
