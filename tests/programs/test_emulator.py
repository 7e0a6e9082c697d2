"""The built-in kernels have been checked on an H100, so they check the emulator."""

import pytest
import torch
from attention_cases import Case, sequences_of
from inference_cases import random_packed
from test_attention_hard import shares_of_tolerances

import wsmodel.torch
from program_cases import Maker, error_of
from wsmodel import _native
from wsmodel.torch import _plans


@pytest.fixture(autouse=True)
def emulated(emulator, built_ins):
    before = emulator.emulator_launches()
    yield
    assert emulator.emulator_launches() > before


@pytest.mark.parametrize("transposes_a", [False, True])
@pytest.mark.parametrize("transposes_b", [False, True])
def test_gemm_in_every_layout(transposes_a, transposes_b):
    make = Maker()
    a = make(136, 200).T if transposes_a else make(200, 136)
    b = make(264, 136).T if transposes_b else make(136, 264)
    assert error_of(wsmodel.torch.matmul(a, b), a.float() @ b.float()) <= 1


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("overlap", ["no", "yes"])
def test_attention_with_a_sink_of_any_height(dtype, overlap):
    for height in (0, 4, 7, 12):
        [(q, k, v)] = sequences_of([(100, 900)], 1, 1, 64, dtype, "cpu")
        q[..., 0], k[..., 0], k[:, 700, 0] = 8, 0, height
        case = Case([(q, k, v)], options={"config": {"split_k": 1, "overlap": overlap, "tile_m": 128}})
        assert max(shares_of_tolerances(case)) <= 1, height


@pytest.mark.parametrize(("m", "split_k"), [(5, 3), (24, 44)])
def test_gemm_adds_many_parts_at_once_as_it_does_one_by_one(m, split_k):
    a, b = Maker()(m, 6000), Maker()(72, 6000)
    pins = {"tile_m": 24, "tile_n": 64, "cluster": "1x1", "reduction": "workspace", "split_k": split_k}
    assert wsmodel.predict({"m": m, "n": 72, "k": 6000}, pins, engine="analytic").config["parts_at_once"] > 1
    outputs = []
    for config in (pins, pins | {"parts_at_once": 1}):
        kernel = _plans.kernel_for(
            {"problem": {"kernel": "gemm", "m": m, "n": 72, "k": 6000}, "config": config}, a, 0
        )
        plan = _plans.Plan.of(kernel, "gemm", {"m": m, "n": 72, "k": 6000}, ("a", "b", "d", "workspace"))
        outputs.append(a.new_empty(m, 72))
        plan.launch((a.data_ptr(), b.data_ptr(), outputs[-1].data_ptr()), (), 0, 0)
    assert error_of(outputs[0], a.float() @ b.float().T) <= 1
    assert torch.equal(*outputs)


@pytest.mark.parametrize(
    ("dtype", "columns", "queries", "group"),
    [(torch.bfloat16, 128, 1, 7), (torch.float16, 64, 21, 2), (torch.bfloat16, 256, 2, 1)],
    ids=str,
)
def test_attention_merges_split_keys_by_rows(dtype, columns, queries, group):
    """The second sequence leaves parts with no key, and the third has none at all."""
    sequences = sequences_of([(queries, 700), (1, 40), (1, 0)], group, 1, columns, dtype, "cpu")
    config = {"reduction": "workspace", "split_k": 6, "tile_n": 64, "parts_at_once": 4}
    assert max(shares_of_tolerances(Case(sequences, True, options={"config": config}))) <= 1


@pytest.fixture
def opened(monkeypatch):
    """The problems for which the library has been asked for a kernel."""
    problems, plain = [], _native.Kernel
    monkeypatch.setattr(
        _native, "Kernel", lambda request: problems.append(request["problem"]) or plain(request)
    )
    return problems


def test_a_new_m_of_a_known_class_asks_the_library_for_no_kernel(opened):
    x, weight = Maker()(48, 72), Maker()(88, 72)
    for m in (33, 40, 37, 41):
        assert error_of(wsmodel.torch.linear(x[:m], weight), x[:m].float() @ weight.float().T) <= 1
    assert [problem["m"] for problem in opened] == [33, 41]


def test_packed_weights_share_a_kernel_among_a_class_of_m(opened):
    x, packed = Maker()(8, 256), random_packed(64, 256)
    weights, dense = wsmodel.torch.DeviceWeights.of(packed, "cpu"), torch.as_tensor(packed.dequantize())
    for m in (3, 8, 5):
        assert error_of(wsmodel.torch.quantized_linear(x[:m], weights), x[:m].float() @ dense.float().T) <= 1
    assert [problem["m"] for problem in opened] == [3]


def test_ragged_attention_shares_a_kernel_among_a_class_of_lengths(opened):
    """The tensors are 11 tokens longer than the longest sequence."""
    for queries, keys in ((14, 62), (21, 69), (17, 65), (22, 69)):
        sequences = sequences_of([(queries, keys), (3, 9)], 1, 1, 64, torch.bfloat16, "cpu")
        assert max(shares_of_tolerances(Case(sequences, True))) <= 1
    assert [(problem["seq"], problem["seq_kv"]) for problem in opened] == [(25, 73), (33, 80)]
