"""Seeded attention problems in every arrangement of memory, and their float64 results."""

import math
import random
from dataclasses import dataclass, field

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention

import wsmodel.torch


def exact(q, k, v, diagonal=None, scale=None, window=0):
    """O and the log-sum-exp of (heads, tokens, columns).

    Query i sees the keys up to i + diagonal, and with a `window` only the last so many of them.
    """
    q, k, v = (each.double() for each in (q, k, v))
    k, v = (each.repeat_interleave(len(q) // len(each), 0) for each in (k, v))
    scores = q @ k.mT * (scale or q.shape[-1] ** -0.5)
    if diagonal is not None:
        scores.masked_fill_(torch.ones_like(scores[0], dtype=torch.bool).triu(diagonal + 1), -math.inf)
    if window:
        scores.masked_fill_(torch.ones_like(scores[0], dtype=torch.bool).tril(diagonal - window), -math.inf)
    return scores.softmax(-1).nan_to_num(0) @ v, scores.logsumexp(-1)


def fused(q, k, v, causal):
    """PyTorch's FlashAttention, on the rows that see a key."""
    seeing = min(q.shape[1], k.shape[1]) if causal else q.shape[1] * (k.shape[1] > 0)
    o = torch.zeros_like(q)
    if seeing > 0:
        k, v = (each.repeat_interleave(len(q) // len(each), 0)[None] for each in (k, v))
        mask = causal_lower_right(seeing, k.shape[2]) if causal else None
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            o[:, -seeing:] = scaled_dot_product_attention(
                q[None, :, -seeing:].contiguous(), k, v, attn_mask=mask
            )[0]
    return o


@dataclass
class Case:
    """`sequences` holds each one's Q, K and V, as (heads, tokens, columns)."""

    sequences: list
    causal: bool = False
    arrangement: str = "padded"
    heads_first: bool = True
    page_size: int = 0
    options: dict = field(default_factory=dict)

    def _stored(self, which, page_size=0):
        """Whatever belongs to no sequence is NaN."""
        parts = [each[which] for each in self.sequences]
        device = parts[0].device
        lengths = torch.tensor([part.shape[1] for part in parts], dtype=torch.int32, device=device)
        side = "q" if which == 0 else "kv"
        if self.arrangement == "packed" and not page_size:
            starts = torch.nn.functional.pad(lengths.cumsum(0).int(), (1, 0))
            return torch.cat([part.transpose(0, 1) for part in parts]), {f"{side}_starts": starts}
        longest = int(lengths.max()) + (0 if self.arrangement == "fixed" else 11)
        tokens = -(-longest // page_size) * page_size if page_size else longest
        heads, _, columns = parts[0].shape
        whole = torch.full((len(parts), tokens, heads, columns), math.nan, device=device).to(parts[0].dtype)
        for i, part in enumerate(parts):
            whole[i, : part.shape[1]] = part.transpose(0, 1)
        arrays = {f"{side}_lengths": lengths} if self.arrangement != "fixed" or page_size else {}
        if page_size:
            pages = whole.view(-1, page_size, heads, columns)
            order = torch.randperm(len(pages), generator=torch.Generator().manual_seed(0)).to(device)
            whole = pages.view(torch.uint8)[order].view(pages.dtype)
            arrays["block_table"] = order.argsort().int().view(len(parts), -1)
        whole = whole.transpose(1, 2)
        return (whole.contiguous() if self.heads_first else whole), arrays

    def run(self):
        """Each sequence's O and log-sum-exp."""
        (q, q_arrays), (k, kv_arrays), (v, _) = (
            self._stored(0),
            *(self._stored(i, self.page_size) for i in (1, 2)),
        )
        lengths = [each[0].shape[1] for each in self.sequences]
        o, lse = wsmodel.torch.ragged_attention(
            q, k, v, causal=self.causal, **q_arrays, **kv_arrays, **self.options
        )
        if self.arrangement == "packed":
            return list(zip(o.transpose(0, 1).split(lengths, 1), lse.split(lengths, 1), strict=True))
        return [(o[i, :, :length], lse[i, :, :length]) for i, length in enumerate(lengths)]

    def expected(self):
        scale = self.options.get("scale")
        return [
            exact(q, k, v, k.shape[1] - q.shape[1] if self.causal else None, scale)
            for q, k, v in self.sequences
        ]


def sequences_of(lengths, heads, kv_heads, columns, dtype, device, spread=1.0):
    """`spread` scales the scores."""
    return [
        tuple(
            (torch.randn(count, tokens, columns, device=device) * size).to(dtype)
            for count, tokens, size in ((heads, queries, spread), (kv_heads, keys, 1), (kv_heads, keys, 1))
        )
        for queries, keys in lengths
    ]


def random_config(draw, problem):
    """Each knob is drawn in turn, and kept if some config can be generated with it."""
    choices = {
        "tile_m": [64, 128, 128, 192],
        "tile_n": range(32, 257, 16),
        "overlap": ["no", "yes"],
        "q_operand": ["shared", "registers"],
        "schedule": ["cooperative", "pingpong"],
        "cluster_m": [1, 2],
        "persistent": ["no", "yes"],
        "split_k": [1, 1, 1, 2, 3, 8],
        "reduction": ["none", "workspace", "stream_k"],
        "order": ["rows", "paired", "longest_first"],
        "k_stages": [1, 2, 3],
        "v_stages": [1, 2, 3],
        "packed_heads": [1, 2, 4, 7],
    }
    config = {}
    for knob, values in choices.items():
        for value in draw.sample(list(values), len(values)):
            try:
                wsmodel.solve(problem, config | {knob: value}, engine="analytic", method="enumerate", top=1)
            except wsmodel.InputError:
                continue
            config[knob] = value
            break
    return config


def random_case(seed, device, dtypes=(torch.bfloat16, torch.float16), more_keys=0):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    arrangement = draw.choice(["fixed", "fixed", "padded", "packed"])
    queries = draw.choice([1, draw.randint(2, 16), draw.randint(17, 300), draw.randint(300, 1500)])
    keys = more_keys + draw.choice([queries, draw.randint(1, 300), draw.randint(300, 4000)])
    lengths = [(queries, keys)] * draw.randint(1, 4)
    if arrangement != "fixed":
        lengths[1:] = [(draw.randint(0, queries), draw.randint(0, keys)) for _ in lengths[1:]]
    kv_heads, columns, dtype = draw.randint(1, 4), draw.choice([64, 128, 256]), draw.choice(dtypes)
    heads = kv_heads * draw.choice([1, 1, 2, 4, 7])
    page_size = draw.choice([0, 0, 0, 8, 16, 48, 256])
    name = {torch.bfloat16: "bf16", torch.float16: "fp16", torch.float8_e4m3fn: "e4m3"}[dtype]
    problem = {"kernel": "attention", "heads": heads, "seq": 512, "head_dim": columns, "dtype": name}
    sequences = sequences_of(lengths, heads, kv_heads, columns, dtype, device, draw.choice([1, 1, 4]))
    problem["causal"] = draw.random() < 0.5
    return Case(
        sequences,
        problem["causal"],
        arrangement,
        draw.random() < 0.5,
        page_size,
        {"config": random_config(draw, problem | {"page_size": page_size, "lse": True})},
    )
