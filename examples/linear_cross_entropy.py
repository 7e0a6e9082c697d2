"""The cross-entropy of X Wᵀ against labels. The logits are never stored."""

import torch
import triton
import triton.language as tl

TILES = [
    (128, 256, 64, 3, 8),
    (128, 128, 64, 4, 8),
    (128, 128, 64, 4, 4),
    (64, 256, 64, 4, 4),
    (64, 128, 128, 3, 4),
]


@triton.autotune(
    [triton.Config({"BM": m, "BV": v, "BK": k}, num_stages=s, num_warps=w) for m, v, k, s, w in TILES],
    ["M", "V", "K"],
)
@triton.jit
def kernel(
    x, w, labels, loss, M, V, K, stride_x, stride_w, BM: tl.constexpr, BV: tl.constexpr, BK: tl.constexpr
):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    label = tl.load(labels + rows, mask=rows < M, other=0)
    top = tl.full((BM,), -float("inf"), tl.float32)
    total = tl.zeros((BM,), tl.float32)
    chosen = tl.zeros((BM,), tl.float32)
    for v in range(0, V, BV):
        words = v + tl.arange(0, BV)[None, :]
        logits = tl.zeros((BM, BV), tl.float32)
        for k in range(0, K, BK):
            ks = k + tl.arange(0, BK)
            xs = tl.load(
                x + rows[:, None] * stride_x + ks[None, :],
                mask=(rows[:, None] < M) & (ks[None, :] < K),
                other=0.0,
            )
            ws = tl.load(w + words * stride_w + ks[:, None], mask=(words < V) & (ks[:, None] < K), other=0.0)
            logits = tl.dot(xs, ws, logits)
        logits = tl.where(words < V, logits, -float("inf"))
        chosen += tl.sum(tl.where(words == label[:, None], logits, 0.0), 1)
        new_top = tl.maximum(top, tl.max(logits, 1))
        total = total * tl.exp(top - new_top) + tl.sum(tl.exp(logits - new_top[:, None]), 1)
        top = new_top
    tl.store(loss + rows, top + tl.log(total) - chosen, mask=rows < M)


def run(x, w, labels, kernel=kernel):
    (M, K), V = x.shape, w.shape[0]
    loss = x.new_empty(M, dtype=torch.float32)
    kernel[lambda meta: (triton.cdiv(M, meta["BM"]),)](x, w, labels, loss, M, V, K, x.stride(0), w.stride(0))
    return loss
