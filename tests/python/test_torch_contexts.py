"""The operators on a part of the GPU."""

import contextlib

import pytest
import torch
from inference_cases import ends_of, random_packed, scaled_operands
from torch import nn

import wsmodel.torch as wst
from wsmodel import _streams
from wsmodel.torch import _plans


def products(device):
    """Each takes a (64, 2048) matrix."""

    def randn(*shape):
        return torch.randn(shape, device=device, dtype=torch.bfloat16) / 8

    weight, experts, keys = randn(256, 2048), randn(2, 128, 2048), randn(1, 2, 2048, 128)
    packed = wst.DeviceWeights.of(random_packed(256, 2048), device)
    blocks, ends = scaled_operands("block", 64, 128, 2048, device)[0][1:], ends_of([20, 44], device)
    layer = nn.Linear(2048, 256, device=device, dtype=torch.bfloat16).requires_grad_(False)
    wst.patch(layer, max_tokens=1)
    return {
        "linear": lambda x: wst.linear(x, weight),
        "patched": layer,
        "attention": lambda x: wst.attention(x.view(1, 2, 512, 128), keys, keys),
        "quantized": lambda x: wst.quantized_linear(x, packed),
        "block_scaled": lambda x: wst.block_scaled_linear(x.to(torch.float8_e4m3fn), *blocks),
        "grouped": lambda x: wst.grouped_linear(x, experts, ends),
        "pinned": lambda x: wst.quantized_linear(
            x, packed, config={"reduction": "stream_k", "cluster": "1x2"}
        ),
    }


def test_kernels_are_solved_for_the_contexts_sms(device, monkeypatch):
    functions, x = products(device), torch.randn(64, 2048, device=device, dtype=torch.bfloat16)
    requests, kernel, place_of = [], _plans._native.Kernel, _streams.place_of
    monkeypatch.setattr(_plans._native, "Kernel", lambda request: requests.append(request) or kernel(request))
    for name, function in functions.items():
        monkeypatch.setattr(_plans, "known", {})
        requests.clear()
        for sms in (0, 16, 0, 16):
            monkeypatch.setattr(_streams, "place_of", lambda tensor, sms=sms: (place_of(tensor)[0], sms))
            function(x)
        limits = [request.get("config", {}).get("sms") for request in requests]
        assert limits == [None, None if name == "pinned" else 16], name


@contextlib.contextmanager
def made_current(context):
    context.set_context()
    try:
        yield
    finally:
        context.pop_context()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("sms", [8, 48])
@pytest.mark.parametrize("enter", [made_current, lambda context: torch.cuda.stream(context.Stream())])
def test_a_green_context_reads_what_was_just_written(device, sms, enter):
    green_contexts = pytest.importorskip("torch.cuda.green_contexts")
    functions, source = products(device), torch.randn(64, 2048, device=device, dtype=torch.bfloat16)
    expected = {name: function(source) for name, function in functions.items()}
    context = green_contexts.GreenContext.create(num_sms=sms, device_id=0)
    torch.cuda.synchronize()
    with enter(context):
        assert _streams.place_of(source)[1] == sms
        # The first call compiles, which takes longer than the wait.
        for name, function in 2 * list(functions.items()):
            x = torch.zeros_like(source)
            torch.cuda._sleep(20_000_000)
            result = function(x.copy_(source))
            atol = expected[name].abs().max().item() * 2**-6
            torch.testing.assert_close(result, expected[name], rtol=0, atol=atol, msg=name)
    assert _streams.place_of(source)[1] == 0
