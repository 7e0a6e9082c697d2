"""`llm` prices attention by the launch that `wsmodel.torch` makes for it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from test_commands import answer

from wsmodel._programs import attention_forward
from wsmodel.torch import _attention_launch, _attention_operator

FP8_CACHE = {"quantization_config": {"quant_method": "fp8", "kv_cache_scheme": "static"}}


@pytest.fixture
def predicted(built_ins, monkeypatch):
    """The parts and the prediction of each launch of `attend`. No program runs."""
    found = []

    def launch(kernel, grid, *given, **named):
        if kernel is attention_forward.attend:
            found.append(
                (given[5], kernel.predict[grid](*given, **named, engine="analytic", regime="sustained"))
            )

    monkeypatch.setattr(type(attention_forward.attend), "_launch", launch)
    return found


def block_of(folder, model, heads, columns, work):
    batch, queries, keys = work
    config = {"num_hidden_layers": 1, "vocab_size": 128, "hidden_size": heads[0] * columns, **model}
    config["num_attention_heads"] = heads[0]
    if model["model_type"] != "bloom":
        config |= {"num_key_value_heads": heads[1], "head_dim": columns, "intermediate_size": 128}
    (folder / "config.json").write_text(json.dumps(config))
    flags = ["--decode", batch, "--context", keys]
    if queries > 1:
        flags = ["--prefill", queries, "--context", keys - queries]
    return answer("llm", folder, *flags, "--engine", "analytic")["passes"][0]["attention_layers"][0]


@pytest.mark.parametrize(
    ("model", "heads", "columns", "work", "variants"),
    [
        ({"model_type": "mistral", "sliding_window": 512}, (8, 2), 96, (1, 3000, 3500), {"window": 512}),
        ({"model_type": "gemma2"}, (16, 8), 256, (5, 1, 4000), {"softcap": 50.0}),
        ({"model_type": "gpt_oss"}, (16, 2), 64, (1, 2500, 2500), {"window": 128, "sinks": True}),
        ({"model_type": "bloom"}, (16, 16), 64, (1, 2100, 2100), {"alibi_slopes": True}),
        ({"model_type": "llama"}, (24, 24), 80, (1, 50, 30000), {}),
        ({"model_type": "llama", **FP8_CACHE}, (16, 4), 128, (70, 1, 3000), {}),
    ],
    ids=["window", "soft cap", "sinks", "ALiBi", "another head size", "FP8 cache"],
)
def test_a_block_takes_as_long_as_its_launch(
    model, heads, columns, work, variants, predicted, device, tmp_path
):
    batch, queries, keys = work
    q = torch.empty(batch, heads[0], queries, columns, dtype=torch.bfloat16, device=device)
    dtype = torch.float8_e4m3fn if "quantization_config" in model else q.dtype
    k, v = (q.new_empty((batch, heads[1], keys, columns), dtype=dtype) for _ in range(2))
    given = {name: q.new_empty(heads[0]).float() if each is True else each for name, each in variants.items()}
    call = _attention_launch.Call(queries, keys, "bottom_right", 0.0, False, "{}", **given)
    _attention_operator.run(q, k, v, [None] * len(_attention_launch.ARRAYS), call)
    [(parts, launch)] = predicted

    block = block_of(tmp_path, model, heads, columns, work)
    assert block["lower_bound_for"] is None
    assert block["problem"].get("parts") == parts
    assert block["config"]["math_warpgroups"] == launch.config["math_warpgroups"]
    # The block also has the kernel that merges the parts.
    assert block["us"] == pytest.approx(launch.predicted_us, rel=0.05)


def test_a_window_alone_is_the_built_in_kernels(tmp_path):
    block = block_of(tmp_path, {"model_type": "mistral", "sliding_window": 512}, (8, 2), 128, (1, 3000, 3500))
    assert (block["problem"]["kernel"], block["problem"]["window"]) == ("attention", 512)


def test_the_templates_are_those_of_their_source(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    subprocess.run([sys.executable, "scripts/export_attention_templates.py", tmp_path], check=True)
    written, kept = (
        {each.name: each.read_text() for each in folder.iterdir()}
        for folder in (tmp_path, Path("workflows/llm/programs"))
    )
    assert written == kept
