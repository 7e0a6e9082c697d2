"""wsmodel.torch.mla_decode on pages in a random order.

Usage: python benchmarks/mla_decode.py [SEED]
"""

import functools
import random
import sys

import torch

import wsmodel.torch
from predicting import predicted_us
from timing import median_us

PAGE = 64
REST_S = 0.02


def measure(batch: int, heads: int, keys: int) -> None:
    pages = -(-keys // PAGE)
    q, cache = (
        torch.randn(*shape, 576, device="cuda", dtype=torch.bfloat16)
        for shape in ((batch, heads), (batch * pages, PAGE))
    )
    table = torch.randperm(batch * pages, device="cuda", dtype=torch.int32).view(batch, pages)
    lengths = torch.full((batch,), keys, device="cuda", dtype=torch.int32)
    job = functools.partial(wsmodel.torch.mla_decode, q, cache, table, lengths)
    entries = cache[table.long()].flatten(1, 2)[:, :keys].float()
    expected = (q.float() @ entries.mT / 576**0.5).softmax(-1) @ entries[..., :512]
    torch.testing.assert_close(job()[0].float(), expected, rtol=2**-7, atol=2**-8)
    [us] = median_us([job], REST_S)
    flop, moved = 2 * batch * heads * keys * (576 + 512), 2 * batch * (keys * 576 + heads * (576 + 512))
    figures = f"{us:.1f},{predicted_us(job):.1f},{flop / us / 1e6:.0f},{moved / us / 1e3:.0f}"
    print(batch, heads, keys, figures, sep=",", flush=True)


def main() -> None:
    draw = random.Random(seed := int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    torch.manual_seed(seed)
    print("batch,heads,keys,wsmodel_us,predicted_us,tflops,gb_per_s")
    for heads in (128, 16):
        for batch, keys in ((128, 8192), (4, 65536), (draw.randint(16, 200), draw.randint(1000, 12000))):
            measure(batch, heads, keys)


if __name__ == "__main__":
    main()
