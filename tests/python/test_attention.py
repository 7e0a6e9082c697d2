"""The front ends, on a GPU or with a stand-in for the kernels."""

import pytest
import torch
from attention_cases import Case, sequences_of
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint
from variant_cases import formula

import wsmodel
from wsmodel.torch import attention, ragged_attention
from wsmodel.torch._attention_launch import run_built_in

PINS = {"config": {"tile": "64x64", "split_k": 2, "overlap": "no"}}


def tensors(device, *shapes):
    return [torch.randn(shape, device=device, dtype=torch.bfloat16) for shape in shapes]


def assert_as_pytorch(q, k, v, function=attention, **options):
    expected = scaled_dot_product_attention(q.double(), k.double(), v.double(), **options)
    torch.testing.assert_close(function(q, k, v, **options).double(), expected, rtol=2**-7, atol=2**-6)


@pytest.mark.parametrize(
    ("query", "key", "options"),
    [
        ((2, 4, 70, 64), (2, 4, 150, 64), {"is_causal": True}),
        ((2, 4, 150, 64), (2, 4, 70, 64), {"is_causal": True, "scale": 0.05}),
        ((2, 6, 1, 128), (2, 2, 99, 128), {"enable_gqa": True}),
        ((2, 4, 33, 64), (1, 1, 40, 64), {}),
        ((1, 1, 33, 64), (2, 4, 40, 64), {}),
        ((3, 2, 2, 33, 64), (2, 2, 40, 64), {}),
        ((4, 33, 64), (4, 40, 64), {}),
        ((33, 256), (40, 256), {}),
        ((0, 4, 33, 64), (0, 4, 40, 64), {}),
        ((2, 4, 33, 64), (2, 4, 0, 64), {}),
    ],
)
def test_it_follows_scaled_dot_product_attention(device, query, key, options):
    assert_as_pytorch(*tensors(device, query, key, key), **options)


def test_it_takes_views_of_any_strides(device):
    [qkv, wide] = tensors(device, (2, 50, 3, 4, 64), (2, 4, 50, 130))
    q, k, v = qkv.permute(2, 0, 3, 1, 4)
    assert_as_pytorch(q, k, v)
    assert attention(q, k, v).transpose(1, 2).is_contiguous()
    assert_as_pytorch(wide[..., 1:65], wide[..., :128:2], v[:1, :1, :1].expand_as(v))


def test_it_compiles_as_one_graph(device):
    compiled = torch.compile(attention, fullgraph=True, backend="aot_eager")
    for tokens in (20, 30):
        assert_as_pytorch(*tensors(device, *[(2, 2, tokens, 64)] * 3), function=compiled, is_causal=True)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"attn_mask": torch.ones(8, 8, dtype=torch.bool)}, "attn_mask"),
        ({"dropout_p": 0.1}, "dropout_p"),
        ({"scale": -1.0}, "scale"),
        ({"query": (1, 8, 8, 64)}, "enable_gqa"),
        ({"query": (1, 6, 8, 64), "enable_gqa": True}, "do not divide"),
        ({"key": (1, 4, 8, 128)}, "head_dim"),
        ({"value": (1, 4, 8, 264)}, "head_dim"),
        ({"value": (1, 4, 9, 64)}, "as many heads and tokens"),
        ({"query": (2, 4, 8, 64), "key": (3, 4, 8, 64)}, "do not go together"),
        (dict.fromkeys(("query", "key", "value"), (1, 4, 8, 100)), "head_dim"),
        ({"window": 4}, "window: .* needs the causal mask"),
        ({"window": 0, "is_causal": True}, "window: expected a positive whole number"),
        ({"window": 2.5, "is_causal": True}, "window: expected a positive whole number"),
        ({"softcap": 0.0}, "softcap: expected a positive number"),
        ({"sinks": (3,)}, "sinks: .* each of 4 heads"),
        ({"alibi_slopes": torch.ones(4, dtype=torch.int32)}, "alibi_slopes: expected a float"),
    ],
)
def test_what_it_lacks_is_refused_by_name(device, change, name):
    given = dict.fromkeys(("query", "key", "value"), (1, 4, 8, 64)) | change
    with pytest.raises(wsmodel.InputError, match=name):
        attention(**{key: tensors(device, x)[0] if isinstance(x, tuple) else x for key, x in given.items()})


def test_float32_and_the_gradients_that_it_lacks_are_refused(device):
    q, k, v = tensors(device, *[(1, 2, 8, 64)] * 3)
    with pytest.raises(wsmodel.InputError, match="float32"):
        attention(q.float(), k.float(), v.float())
    with pytest.raises(wsmodel.InputError, match="requires_grad: attention with learned alibi_slopes"):
        attention(q, k, v, alibi_slopes=torch.ones(2, device=device, requires_grad=True))
    with pytest.raises(wsmodel.InputError, match="requires_grad: attention with FP8"):
        attention(q.clone().requires_grad_(), k.to(torch.float8_e4m3fn), v.to(torch.float8_e4m3fn))
    o = attention(q.requires_grad_(), k, v)
    with pytest.raises(wsmodel.InputError, match="no second derivative"):
        torch.autograd.grad(o.sum(), q, create_graph=True)[0].sum().backward()


@pytest.mark.parametrize("way", ["eager", "compiled", "func.grad", "checkpoint"])
def test_it_trains_however_pytorch_differentiates(device, way):
    def loss_of(function):
        return lambda *x: function(*x, is_causal=True).square().sum()

    # The keys are broadcast over the batch and the heads.
    given = [
        each.requires_grad_() for each in tensors(device, (2, 2, 20, 64), (1, 1, 30, 64), (1, 1, 30, 64))
    ]
    wide = [each.detach().double().requires_grad_() for each in given]
    expected = torch.autograd.grad(loss_of(scaled_dot_product_attention)(*wide), wide)
    loss = {
        "compiled": torch.compile(loss_of(attention), fullgraph=True, backend="aot_eager"),
        "checkpoint": lambda *x: checkpoint(loss_of(attention), *x, use_reentrant=False),
    }.get(way, loss_of(attention))
    found = (
        torch.func.grad(loss, (0, 1, 2))(*given)
        if way == "func.grad"
        else torch.autograd.grad(loss(*given), given)
    )
    for own, right in zip(found, expected, strict=True):
        assert (own - right).norm() < 0.01 * right.norm()


@pytest.mark.parametrize("way", ["eager", "compiled", "func.grad"])
def test_variants_train_their_sinks_and_align_top_left(device, way):
    slopes = torch.tensor([0.5, 0.1], device=device)

    def ours(q, k, v, sinks):
        options = {"window": 9, "softcap": 3.0, "sinks": sinks, "alibi_slopes": slopes}
        return attention(q, k, v, is_causal=True, **options).square().sum()

    def plain(q, k, v, sinks):
        return formula(q[0], k[0], v[0], 0, True, None, 9, 3.0, sinks, slopes)[0].square().sum()

    compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager")
    for tokens, keys in ((40, 20), (18, 30)):
        shapes = (1, 2, tokens, 24), (1, 1, keys, 24), (1, 1, keys, 16), (2,)
        given = [each.requires_grad_() for each in tensors(device, *shapes)]
        wide = [each.detach().double().requires_grad_() for each in given]
        found = (
            torch.func.grad(ours, (0, 1, 2, 3))(*given)
            if way == "func.grad"
            else torch.autograd.grad((ours if way == "eager" else compiled)(*given), given)
        )
        for own, right in zip(found, torch.autograd.grad(plain(*wide), wide), strict=True):
            assert (own - right).norm() < 0.01 * right.norm()


def test_only_sinks_may_need_gradients_and_there_may_be_no_keys(device):
    q, k, sinks = tensors(device, (1, 2, 3, 64), (1, 2, 0, 64), (2,))
    o, lse = ragged_attention(q, k, k, sinks=sinks.requires_grad_())
    assert torch.equal(o, torch.zeros_like(q))
    assert torch.equal(lse, sinks.float()[None, :, None].expand(1, 2, 3))
    assert torch.autograd.grad(lse.sum(), sinks)[0].tolist() == [3, 3]


def test_a_window_that_hides_nothing_takes_the_kernel_without_one(device, monkeypatch):
    q, k, v = tensors(device, *[(1, 2, 20, 64)] * 3)
    plain, windows = attention(q, k, v, is_causal=True), []

    def recorded(*given):
        windows.append(given[-1].window)
        return run_built_in(*given)

    monkeypatch.setattr("wsmodel.torch._attention_operator.run_built_in", recorded)
    assert not torch.equal(attention(q, k, v, is_causal=True, window=19), plain)
    for window in (20, 2**40):
        assert torch.equal(attention(q, k, v, is_causal=True, window=window), plain)
    assert windows == [19, 0, 0]


def test_arrays_that_do_not_go_with_a_variant_are_refused(device):
    q, k, v = tensors(device, *[(1, 2, 8, 40)] * 3)
    with pytest.raises(wsmodel.InputError, match="scale_k: scales go with FP8"):
        ragged_attention(q, k, v, scale_k=torch.ones(1, device=device))
    with pytest.raises(wsmodel.InputError, match=r"kv_mask: expected torch\.bool"):
        ragged_attention(q, k, v, kv_mask=torch.ones(1, 8, device=device))
    with pytest.raises(wsmodel.InputError, match=r"kv_mask: the shape .* up to 8 keys"):
        ragged_attention(q, k, v, kv_mask=torch.ones(1, 7, dtype=torch.bool, device=device))
    starts, table = (torch.tensor(each, dtype=torch.int32, device=device) for each in ([0, 2], [[0]]))
    with pytest.raises(wsmodel.InputError, match="kv_starts: pages have a block_table"):
        ragged_attention(q, k[0].transpose(0, 1), v[0].transpose(0, 1), kv_starts=starts, block_table=table)


@pytest.mark.parametrize("arrangement", ["padded", "packed"])
@pytest.mark.parametrize("page_size", [0, 16])
def test_ragged_batches_reach_the_kernel_as_they_lie(device, arrangement, page_size):
    sequences = sequences_of([(5, 40), (0, 9), (70, 33)], 4, 2, 64, torch.float16, device)
    case = Case(sequences, True, arrangement, False, page_size, PINS)
    for results, expected in zip(case.run(), case.expected(), strict=True):
        torch.testing.assert_close(tuple(each.double() for each in results), expected, rtol=2**-9, atol=2**-8)


def test_arrays_of_the_wrong_type_or_length_are_refused(device):
    q, k, v = tensors(device, *[(2, 2, 8, 64)] * 3)
    with pytest.raises(wsmodel.InputError, match=r"kv_lengths: expected torch\.int32"):
        ragged_attention(q, k, v, kv_lengths=torch.tensor([3, 4], device=device))
    with pytest.raises(wsmodel.InputError, match=r"q_lengths: the shape .* does not suit 2 sequences"):
        ragged_attention(q, k, v, q_lengths=torch.ones(3, dtype=torch.int32, device=device))
