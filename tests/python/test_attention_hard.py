"""The tolerances on sinks, on scores that rise, fall or are huge, and on long rows. They need a GPU."""

import math

import pytest
import torch
from attention_cases import Case, exact, fused, sequences_of

import wsmodel.torch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
FP8 = torch.float8_e4m3fn
each_dtype = pytest.mark.parametrize(
    "dtype", [torch.bfloat16, torch.float16, FP8], ids=["bf16", "fp16", "e4m3"]
)
# The head size, and the rest of a `Case`.
KERNELS = {
    "unsplit": (128, {"options": {"config": {"split_k": 1}}}),
    "split": (128, {"options": {"config": {"split_k": 3}}}),
    "causal": (64, {"causal": True, "options": {"config": {"split_k": 1, "overlap": "yes", "tile_m": 128}}}),
    "paged": (256, {"page_size": 16, "options": {"config": {"split_k": 1, "overlap": "no"}}}),
    "packed": (64, {"arrangement": "packed", "options": {"config": {"split_k": 1, "tile": "64x256"}}}),
}
each_kernel = pytest.mark.parametrize("kernel", KERNELS)


def with_scores(added, columns, value_mean=0):
    """Q, K and V whose scores are normal, plus `added` for each key. With a mean, V stays near it."""
    torch.manual_seed(len(added))
    [(q, k, v)] = sequences_of([(100, len(added))], 2, 1, columns, torch.float32, "cuda")
    # The second column makes up for what FP8 rounds off the first.
    q[..., :2], k[..., 0] = 16, added * columns**0.5 / 16
    k[..., 1] = k[..., 0] - k[..., 0].to(FP8).float()
    k[..., 0] -= k[..., 1]
    return q, k, value_mean + v * (0.1 if value_mean else 1)


def raised(keys, places, height):
    added = torch.zeros(keys, device="cuda")
    added[places] = height
    return added


def shares_of_tolerance(q, k, v, o, lse, causal):
    exact_o, exact_lse = exact(q, k, v, k.shape[1] - q.shape[1] if causal else None)
    error, lse_error = o.double() - exact_o, (lse - exact_lse).abs()
    if q.dtype == FP8:
        return (
            error.norm() / exact_o.norm() / 0.04,
            error.abs().max() / v.float().abs().max() * 16,
            lse_error.max() / 0.08,
        )
    peer = fused(q, k, v, causal).double() - exact_o
    # PyTorch may be exact.
    least = exact_o.abs().max() * 2**-30
    return (
        error.norm() / (2 * peer.norm() + least),
        error.abs().max() / (2 * peer.abs().max() + least),
        (lse_error / (1e-4 + 1e-5 * exact_lse.abs())).max(),
    )


def assert_tolerances(inputs, dtype, kernel):
    """`inputs` yields a name, and Q, K and V."""
    shares = {}
    for name, tensors in inputs:
        q, k, v = (each.to(dtype) for each in tensors)
        case = Case([(q, k, v)], **KERNELS[kernel][1])
        [(o, lse)] = case.run()
        shares[name] = [float(each) for each in shares_of_tolerance(q, k, v, o, lse, case.causal)]
    print("largest shares of the tolerances:", [max(column) for column in zip(*shares.values(), strict=True)])
    assert {name: each for name, each in shares.items() if not all(share <= 1 for share in each)} == {}


@each_kernel
@each_dtype
@pytest.mark.parametrize("keys", [300, 3000, 32768])
def test_sinks_of_any_height_and_place(keys, dtype, kernel):
    def inputs():
        for places in ([0], [0, 1, 2, 3], [keys // 2 + 1], [keys - 1], [5, keys // 3, keys - 120]):
            for height in (4, 7, 9, 12, 17, 22, 50):
                for mean in (0, 1):
                    q, k, v = with_scores(raised(keys, places, height), KERNELS[kernel][0], mean)
                    yield (*places, height, mean), (q, k, v)
                    v[:, places] = 0
                    yield (*places, height, mean, "zero"), (q, k, v)

    assert_tolerances(inputs(), dtype, kernel)


@each_kernel
@each_dtype
def test_scores_that_rise_and_fall(dtype, kernel):
    def inputs():
        for keys in (1000, 20000):
            ramp = torch.linspace(0, 1, keys, device="cuda")
            shapes = {
                "rise": ramp,
                "fall": -ramp,
                "valley": (2 * ramp - 1).abs(),
                "waves": (40 * ramp).sin() / 2,
            }
            shapes |= {"step down": (ramp < 0.03).float(), "step up": (ramp > 0.97).float()}
            for name, shape in shapes.items():
                for height in (4, 10, 20, 40, 100):
                    for mean in (0, 1):
                        yield (
                            (keys, name, height, mean),
                            with_scores(shape * height, KERNELS[kernel][0], mean),
                        )

    assert_tolerances(inputs(), dtype, kernel)


@pytest.mark.parametrize("kernel", ["unsplit", "split", "causal"])
@each_dtype
@pytest.mark.parametrize("keys", [131072, 600000])
def test_long_rows_whose_values_have_one_sign(keys, dtype, kernel):
    def inputs():
        for height in (0, 9, 12, 15, 17, 18, 19, 21):
            q, k, v = with_scores(raised(keys, [0], height), KERNELS[kernel][0], 1)
            yield height, (q, k, v)
            v[:, 0] = 0
            yield (height, "zero"), (q, k, v)

    assert_tolerances(inputs(), dtype, kernel)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@each_kernel
def test_huge_scores(dtype, kernel):
    def inputs():
        for size in (10, 100, 1e3, 1e4, *((1e8, 1e17) if dtype == torch.bfloat16 else ())):
            torch.manual_seed(0)
            [(q, k, v)] = sequences_of([(200, 700)], 2, 1, KERNELS[kernel][0], torch.float32, "cuda")
            yield size, (q * size, k * size, v)
            yield -size, (q.abs() * size, k.abs() * -size, v)

    assert_tolerances(inputs(), dtype, kernel)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [(torch.bfloat16, 20096), (torch.bfloat16, 133120), (torch.bfloat16, 1e18), (torch.float16, 60000)],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_one_key_with_a_huge_score_gives_its_values(dtype, value, sign):
    q = torch.full((1, 1, 1, 64), value, dtype=dtype, device="cuda")
    assert torch.equal(wsmodel.torch.attention(q, sign * q, q), q)


@pytest.mark.parametrize("config", [{"split_k": 1}, {"split_k": 3}])
def test_fp8_scales_may_make_scores_huge(config):
    """Small whole numbers keep the tensor core's scores exact."""
    torch.manual_seed(0)
    [(q, k, v)] = sequences_of([(200, 700)], 2, 1, 128, torch.float32, "cuda")
    q, k, v = q.round().to(FP8), k.round().to(FP8), v.to(FP8)
    scale = torch.tensor([1e5], device="cuda")
    [(o, _)] = Case([(q, k, v)], options={"scale_q": scale, "scale_k": scale, "config": config}).run()
    expected = exact(q, k, v, scale=1e10 / math.sqrt(128))[0]
    torch.testing.assert_close(o.double(), expected, rtol=2**-7, atol=2**-7)
