"""Each row of `wsmodel llm`'s architectures, beside the model that transformers builds on the meta device."""

import collections
import json
import math
import os
import re
import subprocess
from pathlib import Path

import pytest
import torch
import transformers
import yaml

TABLE = yaml.safe_load(Path("workflows/llm/architectures.yaml").read_text())
#: What a class needs beyond its defaults to build a model.
NEEDED = {
    "deepseek_v2": {"num_experts_per_tok": 6},
    "dots1": {"n_routed_experts": 8, "num_experts_per_tok": 2, "n_shared_experts": 1},
    "glm4_moe": {"head_dim": 128},
    "glm4v_moe_text": {"head_dim": 128},
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128},
    "ministral": {"head_dim": 128},
    "nemotron": {"num_key_value_heads": 8},
}
#: A value for each key that is no flag, unlike its defaults. A class gets those that it has.
CHANGED = {
    name: value
    for names, value in {
        "vocab_size": 1000,
        "hidden_size n_embd word_embed_proj_dim": 768,
        "num_hidden_layers n_layer": 9,
        "num_attention_heads n_head": 12,
        "num_key_value_heads num_kv_heads": 3,
        "intermediate_size n_inner ffn_dim ffn_hidden_size": 1088,
        "intermediate_size_mlp": 1216,
        "moe_intermediate_size": 320,
        "shared_expert_intermediate_size shared_intermediate_size": 448,
        "num_experts num_local_experts n_routed_experts moe_num_experts": 24,
        "num_experts_per_tok moe_k moe_topk top_k_experts": 3,
        "n_shared_experts num_shared_experts moe_num_shared_experts": 3,
        "first_k_dense_replace num_dense_layers moe_layer_start_index": 2,
        "decoder_sparse_step interleave_moe_layer_step moe_layer_interval": 2,
        "moe_layer_end_index max_window_layers": 6,
        "sliding_window_pattern no_rope_layer_interval global_attn_every_n_layers": 3,
        "sliding_window": 100,
        "attention_chunk_size": 200,
        "num_kv_shared_layers": 2,
        "hidden_size_per_layer_input": 40,
        "vocab_size_per_layer_input": 900,
        "q_lora_rank": None,
        "kv_lora_rank": 136,
        "qk_nope_head_dim": 48,
        "qk_rope_head_dim": 16,
        "v_head_dim": 72,
        "linear_key_head_dim": 56,
        "linear_value_head_dim": 88,
        "linear_num_key_heads": 5,
        "linear_num_value_heads": 10,
        "index_topk": 300,
        "index_n_heads": 7,
        "index_head_dim": 24,
        "mamba_num_heads mamba_n_heads": 48,
        "mamba_head_dim mamba_d_head": 32,
        "n_groups mamba_n_groups": 2,
        "ssm_state_size mamba_d_state": 104,
        "moe_shared_expert_intermediate_size": 576,
        "moe_latent_size": 168,
    }.items()
    for name in names.split()
} | {"mlp_only_layers": [3]}
#: Every class gets these, so that a row must ignore those that its class does.
STRAY = {"attention_bias": True, "mlp_bias": True, "full_attention_interval": 3, "global_head_dim": 160}
#: The flags that are refused.
KEPT = {"use_bidirectional_attention", "add_cross_attention"}
#: Where a class cannot run with the value above, or has a key of its own.
INSTEAD = {
    "helium": {"head_dim": 64},
    "axk1": {"q_lora_rank": 152},
    "deepseek_v32": {"q_lora_rank": 152},
    "glm_moe_dsa": {"q_lora_rank": 152, "index_topk_freq": 3},
    "granitemoehybrid": {"layer_types": ["mamba", "attention", "mamba"] * 3},
    "nemotron_h": {"hybrid_override_pattern": "M-M*EME", "sliding_window": None},
    "qwen3_vl_moe_text": {"sliding_window": None},
}
CONTEXT = 10_000


def changed_keys(kind):
    known = transformers.AutoConfig.for_model(kind).to_dict()
    own = {key: known[key] for key in known.keys() - transformers.PreTrainedConfig().to_dict().keys() - KEPT}
    keys = STRAY | {key: not value for key, value in own.items() if isinstance(value, bool)}
    keys |= {key: CHANGED[key] for key in own.keys() & CHANGED.keys()}
    if "kv_lora_rank" in own:
        keys["num_key_value_heads"] = keys["num_attention_heads"]
    elif kind != "falcon":
        keys["head_dim"] = 80
    return keys | {key: 0 for key in own if key.endswith("_token_id")} | INSTEAD.get(kind, {})


def built(config):
    with torch.device("meta"):
        if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            return transformers.AutoModelForCausalLM.from_config(config)
        # The language model of a larger one.
        return transformers.AutoModel.from_config(config)


def block_and_name(path):
    found = re.search(r"(?:layers|h)\.(\d+)\.(.*)", path)
    return (int(found[1]), found[2]) if found else (None, path)


def matrices_of(model):
    """By block and name, the shape of each weight that a GEMM reads, and whether it has a bias."""
    parameters = dict(model.named_parameters(remove_duplicate=False))
    matrices = {}
    for path, parameter in parameters.items():
        owner = model.get_submodule(path.rpartition(".")[0])
        is_other = isinstance(owner, torch.nn.Embedding | torch.nn.Conv1d) or re.search("norm|bias$", path)
        if parameter.dim() > 1 and not is_other:
            name = path.removesuffix(".weight")
            is_transposed = isinstance(owner, transformers.Conv1D) or (
                parameter.dim() == 3 and model.config.model_type in ("gpt_oss", "llama4_text")
            )
            shape = (parameter.mT if is_transposed else parameter).shape
            matrices[block_and_name(name)] = (
                *shape,
                f"{name}.bias" in parameters or f"{name}_bias" in parameters,
            )
    return matrices


def take(matrices, block, layer):
    """Removes a layer's parts, and returns their shape as one GEMM."""
    # transformers renames experts and routers as it loads a checkpoint.
    patterns = {
        "experts_gate_up": r"(.*\.)?experts\.gate_up_proj",
        "experts_up": r"mixer\.experts\.up_proj",
        "indexer_weights": r"self_attn\.indexer\.weights_proj",
        "experts_down": r"(.*\.)?experts\.down_proj",
        "router": r"(.*\.)?(gate|router)(\.gate|\.wg|\.proj)?",
        "shared_router": r"mlp\.shared_expert_gate",
    }
    names = layer["modules"]
    if pattern := patterns.get(layer["layer"]):
        names = [name for own, name in matrices if own == block and re.fullmatch(pattern, name)]
    parts = [matrices.pop((block, name)) for name in names]
    [(*experts, k, has_bias)] = {(*part[:-3], *part[-2:]) for part in parts}
    return (*experts, sum(part[-3] for part in parts), k, has_bias)


def predicted(path):
    flags = f"--prefill 1 --context {CONTEXT} --dtype bf16 --engine analytic --json"
    command = [os.environ["WSMODEL_BINARY"], "llm", path, *flags.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def check_layers(model, prediction):
    matrices = matrices_of(model)
    head = (model.config.vocab_size, model.config.hidden_size, False)
    matrices.setdefault((None, "lm_head"), head)
    for layer in prediction["passes"][0]["layers"]:
        problem = layer["problem"]
        experts = [prediction["experts"]["count"]] if layer["layer"].startswith("experts_") else []
        for block in layer["blocks"] or [None]:
            shape = (*experts, problem["n"], problem["k"], layer["has_bias"])
            assert shape == take(matrices, block, layer), (block, layer["layer"])
    assert matrices == {}


def check_attention(model, prediction):
    config, [only] = model.config, prediction["passes"]
    window = getattr(config, "sliding_window", None)
    types = getattr(config, "layer_types", None)
    types = types or ["sliding_attention" if window else "full_attention"] * config.num_hidden_layers
    windows = {
        "sliding_attention": window,
        "chunked_attention": getattr(config, "attention_chunk_size", None),
    }
    names = {
        "full_attention": "latent_attention" if hasattr(config, "kv_lora_rank") else "attention",
        "deepseek_sparse_attention": "sparse_attention",
        "sliding_attention": "sliding_attention" if window else "attention",
    }
    ours = {
        block: (own["layer"], own["window"]) for own in only["attention_layers"] for block in own["blocks"]
    }
    assert ours == {
        block: (names.get(own, own), windows.get(own))
        for block, own in enumerate(types)
        if own not in ("moe", "mlp")
    }

    norms = r"(q|k|qk|query|kv_a|linear_attn|mamba|mixer)[._](layer)?norm$"
    normed = {block_and_name(path)[0] for path, _ in model.named_modules() if re.search(norms, path)}
    assert collections.Counter({step["step"]: step["calls"] for step in only["steps"]})["head_norms"] == len(
        normed
    )


def check_weights(model, prediction):
    large = [
        parameter
        for path, parameter in model.named_parameters()
        if parameter.dim() > 1 and not re.search("norm|bias$|conv1d", path)
    ]
    # Without a head, the model does not show whether that is its embedding.
    if model.get_output_embeddings() is not None:
        assert prediction["weight_bytes"] == 2 * sum(math.prod(each.shape) for each in large)


@pytest.mark.parametrize("is_changed", [False, True], ids=["defaults", "changed"])
@pytest.mark.parametrize("kind", TABLE["architectures"])
def test_every_layer_is_as_transformers_builds_it(kind, is_changed, tmp_path):
    keys = changed_keys(kind) if is_changed else NEEDED.get(kind, {})
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind, **keys}))
    model = built(transformers.AutoConfig.for_model(kind, **keys))
    saved = model.config.to_dict()
    # A saved file also lists what the class derives for each block, and may rename a key.
    if is_changed and (model.config.attribute_map or any(isinstance(each, list) for each in saved.values())):
        model.config.to_json_file(tmp_path / "saved.json")
    for path in tmp_path.iterdir():
        prediction = predicted(path)
        check_layers(model, prediction)
        check_attention(model, prediction)
        check_weights(model, prediction)


@pytest.mark.parametrize("kind", sorted(TABLE["also"].keys() & transformers.CONFIG_MAPPING.keys()))
def test_a_larger_model_has_the_language_model_that_the_table_says(kind):
    assert transformers.AutoConfig.for_model(kind).text_config.model_type == TABLE["also"][kind]


def test_the_manual_lists_every_architecture():
    listed = set(re.findall(r"`(\w+)`", Path("docs/llm.md").read_text()))
    assert TABLE["architectures"].keys() - listed == set()
