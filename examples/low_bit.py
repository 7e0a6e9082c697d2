"""X Wᵀ for a few rows of X and packed weights of any type. Triton has no such tensors, and cannot run it."""

import torch

import wsmodel
import wsmodel.language as tl


@wsmodel.jit(knobs={"BN": range(64, 385, 64), "BK": [128, 256], "SPLIT": [1, 2, 3, 4, 5, 6, 8]})
def kernel(
    x, w, y, parts, counts, M, BM: tl.constexpr, SPLIT: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    block, part = tl.program_id(0), tl.program_id(1)
    ns, ms = block * BN + tl.arange(0, BN)[:, None], tl.arange(0, BM)[None, :]
    acc = tl.zeros((BN, BM), tl.float32)
    for step in range(part, tl.cdiv(w.k, BK), SPLIT):
        ks = step * BK + tl.arange(0, BK)[:, None]
        # The weights come first, as wgmma takes only that operand from registers.
        acc += tl.dot(w.load((block, step), (BN, BK)), tl.load(x + ms * w.k + ks, (ms < M) & (ks < w.k)))
    if SPLIT > 1:
        tl.store(parts + (ns * SPLIT + part) * BM + ms, acc, ns < w.n)
        if tl.atomic_add(counts + block, 1) < SPLIT - 1:
            return
        tl.store(counts + block, 0)
        acc = tl.zeros((BN, BM), tl.float32)
        for each in tl.static_range(SPLIT):
            acc += tl.load(parts + (ns * SPLIT + each) * BM + ms, ns < w.n)
    tl.store(y + ms * w.n + ns, acc, (ms < M) & (ns < w.n))


def run(x, w, counts, kernel=kernel):
    """`counts` has a zero for each 64 rows of the weights, and is left so."""
    M, BM = len(x), -(-len(x) // 8) * 8
    y, parts = x.new_empty((M, w.n)), x.new_empty((w.n, 8, BM), dtype=torch.float32)
    kernel[lambda meta: (tl.cdiv(w.n, meta["BN"]), meta["SPLIT"])](x.contiguous(), w, y, parts, counts, M, BM)
    return y
