"""The operators under tensor subclasses, forward-mode AD, torch.func and autocast."""

import contextlib

import pytest
import torch
from inference_cases import ends_of, random_packed, scaled_operands
from torch import func, nn
from torch.autograd import forward_ad
from torch.nn import functional
from torch.utils._pytree import tree_map, tree_map_only

import wsmodel
import wsmodel.torch as wst


@pytest.fixture
def randn(device):
    return lambda *shape, dtype=torch.float16: torch.randn(shape, device=device).to(dtype)


def assert_close(actual, expected):
    def compare(own, exact):
        assert exact.abs().max() > 0
        atol = exact.abs().max().item() * 2**-7
        torch.testing.assert_close(own.double(), exact.double(), rtol=0, atol=atol)

    tree_map(compare, actual, expected)


class Wrapper(torch.Tensor):
    """As a collective's pending result is: its own address is null."""

    @staticmethod
    def __new__(cls, inner):
        wrapper = torch.Tensor._make_wrapper_subclass(
            cls, inner.shape, inner.stride(), dtype=inner.dtype, device=inner.device
        )
        wrapper.inner = inner
        return wrapper

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operator, types, args, kwargs=None):
        args, kwargs = tree_map_only(cls, lambda each: each.inner, (args, kwargs or {}))
        return operator(*args, **kwargs)


def calls(randn, device):
    """Each function, with every tensor that it takes by name."""

    def whole(*values):
        return torch.tensor(values, dtype=torch.int32, device=device)

    weights = wst.DeviceWeights.of(random_packed(64, 128, scale_dtype="fp16"), device)
    names = "x", "weights", "scale_a", "scale_b"
    blocks = dict(zip(names, scaled_operands("block", 5, 128, 128, device)[0], strict=True))
    experts = dict(zip(names, scaled_operands("row", 5, 64, 128, device, (2,))[0], strict=True))
    heads = {name: randn(2, 2, 16, 64) for name in ("query", "key", "value")}
    packed = {name: randn(16, 2, 64) for name in heads}
    return {
        "linear": (wst.linear, {"input": randn(5, 64), "weight": randn(8, 64), "bias": randn(8)}),
        "attention": (wst.attention, heads),
        "paged": (
            lambda **given: wst.ragged_attention(**given)[0][:, :, :3],
            heads | {"q_lengths": whole(3, 4), "kv_lengths": whole(5, 2), "block_table": whole([1], [0])},
        ),
        "packed": (
            lambda **given: wst.ragged_attention(**given)[0],
            packed | {"q_starts": whole(0, 5, 16), "kv_starts": whole(0, 9, 16)},
        ),
        "quantized": (
            lambda **given: wst.quantized_linear(weights=weights, **given),
            {"x": randn(5, 128), "bias": randn(64)},
        ),
        "block_scaled": (wst.block_scaled_linear, blocks),
        "grouped": (wst.grouped_linear, experts | {"offs": ends_of([1, 2], device), "rows": whole(4, 0, 2)}),
    }


INFERENCE = ["attention", "paged", "packed", "quantized", "block_scaled", "grouped"]


@pytest.mark.parametrize("name", ["linear", *INFERENCE])
def test_any_argument_may_be_a_wrapper_subclass(randn, device, name):
    function, given = calls(randn, device)[name]
    expected = function(**given)
    for argument, tensor in given.items():
        assert torch.equal(function(**given | {argument: Wrapper(tensor)}), expected), argument


def test_a_list_in_place_of_any_tensor_is_refused_by_name(randn, device):
    cases = calls(randn, device)
    of_heads = {"sinks": randn(2), "alibi_slopes": randn(2)}
    cases["attention"][1].update(of_heads, out=randn(2, 2, 16, 64))
    cases["paged"][1].update(of_heads, kv_mask=randn(2, 16), scale_k=randn(1))
    cases["variants"] = (
        wst.attention,
        {name: randn(2, 2, 16, 64) for name in ("query", "key", "value")} | of_heads,
    )
    for function, names in (
        (wst.matmul, ("input", "other")),
        (wst.mla_decode, ("query", "cache", "block_table", "kv_lengths")),
        (wst.fp8_linear, ("x", "weights", "weight_scale", "bias", "input_scale")),
    ):
        cases[function.__name__] = function, dict.fromkeys(names, randn(8, 8))
    for function, given in cases.values():
        for name in given:
            with pytest.raises(wsmodel.InputError, match=f"^{name}: expected a tensor"):
                function(**given | {name: [1.0, 2.0]})


def test_lengths_without_memory_are_refused(randn, device):
    function, given = calls(randn, device)["paged"]
    function(**given)
    given["kv_lengths"].untyped_storage().resize_(0)
    with pytest.raises(wsmodel.InputError, match=r"kv_lengths: .* no memory"):
        function(**given)


def with_tangent(function, primal):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(primal, primal.clone()))).tangent


@pytest.mark.parametrize("name", INFERENCE)
def test_what_has_no_derivative_refuses_each_transform_by_name(randn, device, name):
    function, given = calls(randn, device)[name]
    one = torch.ones((), device=device)
    for argument, tensor in given.items():

        def of_one(value, argument=argument):
            return function(**given | {argument: value}).float().sum()

        def inside_grad(value, of_one=of_one):
            return func.grad(lambda factor: factor * of_one(value))(one)

        with pytest.raises(wsmodel.InputError, match="vmap"):
            func.vmap(of_one)(torch.stack([tensor, tensor]))
        if not tensor.is_floating_point() or tensor.element_size() == 1:
            continue
        with pytest.raises(wsmodel.InputError, match="forward-mode"):
            with_tangent(of_one, tensor)
        for each in (of_one, inside_grad):
            with pytest.raises(wsmodel.InputError, match="jvp"):
                func.jvp(each, (tensor,), (tensor,))
            if name not in ("attention", "packed"):
                with pytest.raises(wsmodel.InputError, match="requires_grad"):
                    func.grad(each)(tensor)
        if name in ("attention", "packed"):
            with pytest.raises(wsmodel.InputError, match="no second derivative"):
                func.grad(lambda value, of_one=of_one: func.grad(of_one)(value).sum())(tensor)
        # As a constant it is no obstacle.
        assert inside_grad(tensor) == of_one(tensor)


def loss_of(f):
    return lambda *inputs: f(*inputs).double().square().sum() / 64


TRANSFORMS = {
    "dual": lambda f, x: [
        with_tangent(lambda own, i=i: f(*x[:i], own, *x[i + 1 :]), x[i]) for i in range(len(x))
    ],
    "jvp": lambda f, x: func.jvp(f, x, x[0:1] + tuple(each.flip(-1) for each in x[1:])),
    "grad": lambda f, x: func.grad(loss_of(f), tuple(range(len(x))))(*x),
    "jvp of jvp": lambda f, x: func.jvp(lambda *y: func.jvp(f, y, y)[1], x, x)[1],
    "jvp of grad": lambda f, x: func.jvp(func.grad(loss_of(f)), x, x)[1],
    "grad of jvp": lambda f, x: func.grad(loss_of(lambda *y: func.jvp(f, y, y)[1]), 1)(*x),
    "grad of grad": lambda f, x: func.grad(loss_of(func.grad(loss_of(f))), 1)(*x),
    "jacobians": lambda f, x: (func.jacrev(f, 1)(*x), func.jacfwd(f, 0)(*x)),
    "vmap": lambda f, x: [
        func.vmap(f, tuple(-1 if j == i else None for j in range(len(x))))(
            *x[:i], torch.stack([x[i], -x[i], x[i] / 2], -1), *x[i + 1 :]
        )
        for i in range(len(x))
    ],
    "vmap of grad": lambda f, x: func.vmap(func.grad(loss_of(f), 1))(*(torch.stack([y, y / 2]) for y in x)),
}


@pytest.mark.filterwarnings("error:.*batching rule")
@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize(
    ("ours", "theirs", "shapes"),
    [
        (wst.linear, functional.linear, [(2, 4, 16), (8, 16), (8,)]),
        (wst.matmul, torch.matmul, [(2, 8, 16), (2, 16, 8)]),
    ],
    ids=["linear", "matmul"],
)
def test_products_transform_as_pytorchs_do(randn, transform, ours, theirs, shapes):
    inputs = tuple(randn(*shape) for shape in shapes)
    exact = tuple(each.double() for each in inputs)
    assert_close(TRANSFORMS[transform](ours, inputs), TRANSFORMS[transform](theirs, exact))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
@pytest.mark.parametrize("transform", ["dual", "jvp", "grad"])
def test_a_compiled_transform_keeps_its_derivative(randn, transform, backend):
    torch.compiler.reset()
    inputs = randn(8, 16), randn(8, 16)
    compiled = torch.compile(lambda *x: TRANSFORMS[transform](wst.linear, x), backend=backend)
    assert_close(compiled(*inputs), TRANSFORMS[transform](functional.linear, inputs))


def test_a_patched_layer_has_tangents_without_gradients(randn, device):
    layer, x = nn.Linear(16, 8, device=device, dtype=torch.float16), randn(8, 16)
    expected = with_tangent(layer, x)
    wst.patch(layer, max_tokens=8)
    with torch.no_grad():
        assert_close(with_tangent(layer, x), expected)


@contextlib.contextmanager
def autocast(dtype):
    """Unlike `torch.autocast`, it also turns on without a GPU."""
    before = torch.get_autocast_dtype("cuda")
    torch.set_autocast_dtype("cuda", dtype)
    torch.set_autocast_enabled("cuda", True)
    try:
        yield
    finally:
        torch.set_autocast_enabled("cuda", False)
        torch.set_autocast_dtype("cuda", before)


@pytest.mark.parametrize(
    ("given", "asked", "result"),
    [
        (torch.float32, torch.float16, torch.float16),
        (torch.float64, torch.bfloat16, torch.float64),
        (torch.bfloat16, torch.float32, torch.float32),
    ],
)
def test_autocast_gives_pytorchs_types(randn, given, asked, result):
    for ours, theirs, shapes in [
        (wst.linear, functional.linear, [(8, 16), (8, 16), (8,)]),
        (wst.matmul, torch.matmul, [(2, 8, 16), (2, 16, 8)]),
        (wst.attention, functional.scaled_dot_product_attention, [(2, 2, 16, 64)] * 3),
    ]:
        inputs = [randn(*shape, dtype=given) for shape in shapes]
        expected = theirs(*(each.to(result) for each in inputs))
        with autocast(asked):
            actual = ours(*inputs)
        assert actual.dtype == result
        (assert_close if result == torch.float16 else torch.testing.assert_close)(actual, expected)


@pytest.mark.parametrize("dtype", [torch.float64, torch.int64])
@pytest.mark.parametrize("name", ["linear", "attention", "paged", "quantized"])
def test_autocast_casts_neither_float64_nor_whole_numbers(randn, device, name, dtype):
    function, given = calls(randn, device)[name]
    first = next(iter(given))
    with autocast(torch.float16), pytest.raises(wsmodel.InputError, match=str(dtype)):
        function(**given | {first: given[first].to(dtype)})


def test_a_patched_layer_follows_autocast(randn, device):
    layer, x = nn.Linear(16, 8, device=device, dtype=torch.float16), randn(8, 16)
    expected = functional.linear(x.float(), layer.weight.float(), layer.bias.float())
    wst.patch(layer, max_tokens=8)
    with autocast(torch.float32):
        torch.testing.assert_close(layer(x), expected)
    for dtype in (torch.float64, torch.int64):
        with autocast(torch.float16), pytest.raises(RuntimeError, match=r"type|Long"):
            layer(x.to(dtype))


def test_inference_tensors_mix_with_others_in_the_operators(randn):
    with torch.inference_mode():
        key = randn(2, 2, 16, 64)
    query, weight = randn(2, 2, 16, 64), randn(8, 64)
    expected = wst.attention(query, key, key)
    assert torch.equal(wst.attention(Wrapper(query), key, key), expected)
    assert torch.equal(torch.ops.wsmodel.gemm(key, weight, None, False), wst.linear(key, weight))
