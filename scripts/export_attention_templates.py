"""Writes the templates from which `llm` makes the program that attention launches for a model's block.

Usage: PYTHONPATH=python python scripts/export_attention_templates.py [FOLDER]
"""

# ruff: noqa: N803
import itertools
import re
import sys
from pathlib import Path
from typing import Any

import torch

import wsmodel
import wsmodel.language as tl
from wsmodel._programs import attention_forward

ROOT = Path(__file__).resolve().parents[1]
#: The constexprs that `llm` fills in. As knobs they stay formulas, and no head here fills its tile.
OPEN = {"GROUP": (6, 12), "PACKED": (2, 3), "D": (72, 104), "DV": (40, 88), "BM": (64, 128), "BN": (64, 128)}
SIZES = {"batch": 2, "kv_heads": 4, "seq": 512, "seq_kv": 4096, "window": 1024}
attend = wsmodel.jit(attention_forward.attend.fn)


@wsmodel.jit(knobs=OPEN, do_not_specialize=[*SIZES, "parts"])
def on_dense_tensors(
    q: Any, k: Any, v: Any, o: Any, lse: Any, sinks: Any, slopes: Any, cap: Any, scale: float, parts: Any,
    batch: int, kv_heads: Any, seq: Any, seq_kv: Any, window: Any, GROUP: tl.constexpr, PACKED: tl.constexpr,
    D: tl.constexpr, DV: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr,
) -> None:  # fmt: skip
    heads, rows, keys = kv_heads * GROUP, seq.to(tl.int64), seq_kv.to(tl.int64)
    width = DV if parts is None else parts * DV
    attend(
        (q, heads * rows * D, rows * D, D),
        (k, kv_heads * keys * D, keys * D, D),
        (v, kv_heads * keys * DV, keys * DV, DV),
        (o, heads * rows * width, rows * width, width),
        None if parts is None else (lse, heads * rows * parts * 2, rows * parts * 2, parts * 2),
        parts, (None, None, seq), (None, None, seq_kv), None, None, window, sinks, slopes,
        (scale, cap, None, None, None), GROUP, PACKED, "bottom_right", D, DV, 0, BM, BN,
    )  # fmt: skip


def grid(x: dict[str, Any]) -> tuple[Any, ...]:
    blocks = (x["seq"] * x["PACKED"] + x["BM"] - 1) // x["BM"]
    if x["parts"] is not None:
        blocks *= x["parts"]
    return blocks, x["kv_heads"] * (x["GROUP"] // x["PACKED"]), x["batch"]


def template(variant: str, form: str) -> str:
    """A program with markers for `OPEN`, for the type of the cache, and for each tensor's elements."""
    is_split = form == "_split"

    def tensor(dtype: torch.dtype, is_given: bool = True) -> torch.Tensor | None:
        return torch.empty(1, dtype=dtype, device="meta") if is_given else None

    text = on_dense_tensors.export[grid](
        *map(tensor, (torch.bfloat16, torch.float8_e4m3fn, torch.float8_e4m3fn)),
        tensor(torch.float32 if is_split else torch.bfloat16),
        *(tensor(torch.float32, each) for each in (is_split, variant == "sinks", variant == "alibi")),
        cap=50.0 if variant == "softcap" else None,
        scale=0.125,
        parts=2 if is_split else None,
        **SIZES,
        **({"PACKED": 1} if form == "_unpacked" else {}),
    )
    text = re.sub(r"^knobs:.*?(?=^grid:)", "", text, flags=re.DOTALL | re.MULTILINE)
    text = re.sub(rf"\b({'|'.join(OPEN)})\b", r"@\1@", text).replace("e4m3", "@CACHE@")
    text = re.sub(r'("name": "(\w+)", .*"elements": )1', r"\1@\2_ELEMENTS@", text)
    return "# Written by scripts/export_attention_templates.py.\n" + text.replace(f"{ROOT}/", "")


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "workflows/llm/programs"
    # The kernel that merges the parts takes the sinks. Without packed heads, a program has only one.
    for variant, form in (
        *itertools.product(("plain", "softcap", "alibi"), ("", "_split")),
        *itertools.product(("sinks",), ("", "_unpacked")),
    ):
        (folder / f"attend_{variant}{form}.yaml.in").write_text(template(variant, form), encoding="utf-8")


if __name__ == "__main__":
    main()
