import hashlib
import mmap
import pickle
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
import torch

import wsmodel

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in range(1, 9)]
FLOATS = [f"e{exponent}m{bits - 1 - exponent}" for bits in range(3, 9) for exponent in range(1, bits)]
SCALE_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


def finite_values(dtype):
    """By code. FP8's come from PyTorch."""
    if dtype in INTEGERS:
        count = 2 ** int(dtype[-1])
        return {code: code - (0 if dtype[0] == "u" else count // 2) for code in range(count)}
    if fp8 := {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2}.get(dtype):
        values = torch.arange(256, dtype=torch.uint8).view(fp8).float().tolist()
        return {code: value for code, value in enumerate(values) if np.isfinite(value)}
    exponents, steps = 2 ** int(dtype[1]), 2 ** int(dtype[3])
    sizes = [
        ((e > 0) + m / steps) * 2.0 ** (max(e, 1) - (exponents // 2 - 1))
        for e in range(exponents)
        for m in range(steps)
    ]
    return dict(enumerate(sizes + [-size for size in sizes]))


def rounded(numbers, scale_dtype):
    return torch.from_numpy(np.asarray(numbers, np.float32)).to(SCALE_TYPES[scale_dtype]).float().numpy()


def expected_weights(values, scales, zeros, group_size, scale_dtype):
    group = np.arange(values.shape[1]) // (group_size or values.shape[1])
    zero = 0 if zeros is None else zeros[:, group]
    return rounded((values.astype(np.float64) - zero) * rounded(scales, scale_dtype)[:, group], scale_dtype)


def assert_same_bits(actual, expected):
    assert actual.dtype == np.float32
    np.testing.assert_array_equal(actual.view(np.uint32), expected.astype(np.float32).view(np.uint32))


def refused(text):
    return pytest.raises(wsmodel.InputError, match=re.escape(text))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_every_code_comes_back_and_is_scaled_as_pytorch_rounds(dtype, random):
    table = finite_values(dtype)
    order = random.permutation(70 * 100).reshape(70, 100) % len(table)
    codes, values = np.array(list(table))[order], np.array(list(table.values()))[order]
    # Some products are subnormal in fp16, and some overflow it.
    scales = random.normal(size=(70, 4)) * 2.0 ** random.integers(-24, 12, (70, 4))
    zeros = random.integers(table[0], table[0] + len(table) + 1, (70, 4)) if dtype in INTEGERS else None
    fits_fp16 = dtype in INTEGERS or int(dtype[1]) <= 4 or dtype == "e5m2"
    for scale_dtype in SCALE_TYPES if fits_fp16 else ["bf16"]:
        packed = wsmodel.pack_weights(values, scales, dtype, 32, zeros, scale_dtype)
        assert (
            wsmodel.pack_weights(codes, scales, dtype, 32, zeros, scale_dtype, codes=True).data == packed.data
        )
        parts = wsmodel.unpack_weights(packed.data)
        assert_same_bits(parts.values, values)
        assert_same_bits(parts.scales, rounded(scales, scale_dtype))
        np.testing.assert_array_equal(parts.zeros, zeros)
        assert_same_bits(packed.dequantize(), expected_weights(values, scales, zeros, 32, scale_dtype))


@pytest.mark.parametrize("group_size", [0, 16, 32, 64, 128, 192, 1024])
@pytest.mark.parametrize(("n", "k"), [(1, 1), (64, 256), (129, 577)])
def test_shapes_and_groups(n, k, group_size, random):
    values = random.integers(-8, 8, (n, k))
    scales = random.random((n, -(-k // (group_size or k))))
    packed = wsmodel.pack_weights(values, scales, group_size=group_size)
    assert (packed.n, packed.k, packed.dtype, packed.group_size) == (n, k, "int4", group_size)
    assert (packed.zero_points, packed.scale_dtype) == (False, "bf16")
    assert_same_bits(packed.dequantize(), expected_weights(values, scales, None, group_size, "bf16"))


def documented_blob(values, scales, zeros):
    """Version 1 for 70 x 300 of int7, in groups of 192 with fp16 scales, by reshaping alone."""

    def padded(matrix, columns):
        return np.pad(matrix, [(0, 128 - 70), (0, columns - matrix.shape[1])])

    # Band, w, r % 2, g; slab, s, r / 2, q, odd.
    codes = padded(values + 64, 512).reshape(2, 4, 2, 8, 8, 4, 2, 4, 2).transpose(0, 4, 1, 3, 7, 8, 5, 6, 2)
    streams = (codes[..., None] >> np.arange(7) & 1).reshape(16, 128, 2, 7, 16)
    words = np.packbits(streams.swapaxes(2, 3), axis=-1, bitorder="little")
    blocks = np.hstack([words[:, :, first:end].reshape(16, -1) for first, end in [(0, 4), (4, 6), (6, 7)]])
    # Scale or zero; band, w, lower row, g; group.
    entries = np.stack([padded(scales, 3), padded(zeros, 3)]).reshape(2, 2, 4, 2, 8, 3)
    header = struct.pack("<8sI12sQQII8s72x", b"WSMPACK", 1, b"int7", 70, 300, 192, 1, b"fp16")
    return header + blocks.tobytes() + entries.transpose(1, 5, 2, 4, 0, 3).astype("<f2").tobytes()


def test_version_1_never_changes():
    row, column = np.indices((70, 300))
    values = (row * 37 + column * column + row * column) % 128 - 64
    scales, zeros = (1 + row[:, :2] + 100 * column[:, :2]) / 512, values[:, 5:7]
    golden = documented_blob(values, scales, zeros)
    digest = "89f3557da74a8617a737814cda79fc8048d89198f5850fecbfb7741a38add792"
    assert hashlib.sha256(golden).hexdigest() == digest
    assert wsmodel.pack_weights(values, scales, "int7", 192, zeros, "fp16").data == golden


def unaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = {
    "list": lambda x: x.tolist(),
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "big-endian": lambda x: x.astype(">i4"),
    "transposed tensor": lambda x: torch.tensor(x.T.copy()).T,
    "sliced tensor": lambda x: torch.tensor(x).repeat_interleave(2, 1)[:, 1::2],
    "parameter": lambda x: torch.nn.Parameter(torch.tensor(x).float()),
    **{name: lambda x, name=name: x.astype(name) for name in ("i1", "u1", "i2", "u4", "f2", "f4", "f8")},
    **{
        str(dtype): lambda x, dtype=dtype: torch.tensor(x).to(dtype)
        for dtype in (torch.uint8, torch.int32, torch.bfloat16, torch.float16, torch.float8_e4m3fn)
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_any_array_or_tensor_gives_the_same_blob(form, random):
    values, scales, zeros = (random.integers(0, 16, (66, columns)) for columns in (130, 2, 2))
    given = [FORMS[form](each) for each in (values, scales, zeros)]
    expected = wsmodel.pack_weights(values, scales, "uint4", zeros=zeros)
    assert wsmodel.pack_weights(*given[:2], "uint4", zeros=given[2]).data == expected.data


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_tensors_and_blobs_on_a_gpu():
    values, scales = torch.randint(-8, 8, (64, 128)), torch.rand(64, 1).bfloat16()
    data = wsmodel.pack_weights(values, scales).data
    assert wsmodel.pack_weights(values.cuda(), scales.cuda()).data == data
    assert wsmodel.PackedWeights(torch.frombuffer(data, dtype=torch.uint8).cuda()).data == data


def test_other_spellings():
    expected = wsmodel.pack_weights([[0, 1]], [[3]], "uint8", 0, [[0]], "fp16").data
    for dtype, scale_dtype in [
        (torch.uint8, torch.float16),
        (np.uint8, np.float16),
        ("UINT8", np.dtype("f2")),
    ]:
        assert (
            wsmodel.pack_weights([[-0.0, 1]], [3], dtype, np.int64(-1), [-0.0], scale_dtype).data == expected
        )
    assert wsmodel.pack_weights([[False, True]], [3], "uint1").dequantize().tolist() == [[0, 3]]


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"values": np.full((2, 200), 8)}, "values: 8 at [0, 0] is not a value of int4"),
        ({"values": np.full((2, 200), 0.25)}, "values: 0.25 at [0, 0]"),
        ({"values": np.full((2, 200), -1), "codes": True}, "not the code of a finite value of int4"),
        ({"values": np.zeros((0, 200))}, "values: is empty"),
        ({"values": np.zeros((3, 2, 200))}, "values: expected a matrix, not the shape [3, 2, 200]"),
        ({"values": np.zeros((2, 200), complex)}, "values: expected one real number"),
        ({"values": torch.zeros(2, 200, dtype=torch.cfloat)}, "values: expected one real number"),
        ({"values": torch.zeros(2, 200, device="meta")}, "values: expected a dense tensor"),
        ({"values": [[1, 2], [3]]}, "values: "),
        ({"scales": None}, "scales: is null"),
        ({"scales": np.ones((2, 1))}, "scales: expected the shape [2, 2], which is [n, ceil(k / 128)]"),
        ({"scales": [[1, 1], [1, np.nan]]}, "scales: nan for row 1, group 1 is not finite in bf16"),
        ({"zeros": np.ones(2)}, "zeros: expected the shape [2, 2]"),
        ({"zeros": np.ones((2, 2)), "dtype": "e2m1"}, "zeros: only integer types"),
        ({"dtype": "nf4"}, "dtype: expected int1 to int8"),
        ({"dtype": "e5m1", "scale_dtype": "fp16"}, "fp16 cannot hold every value of e5m1"),
        ({"scale_dtype": "fp32"}, "scale_dtype: expected bf16 or fp16"),
        ({"group_size": 100}, "group_size: expected 16, 32, a multiple of 64"),
        ({"group_size": -2}, "group_size: "),
    ],
)
def test_bad_input_is_refused_by_name(changes, text):
    with refused(text):
        wsmodel.pack_weights(**{"values": np.zeros((2, 200)), "scales": np.ones((2, 2)), **changes})


@pytest.fixture
def packed():
    return wsmodel.pack_weights([[1, -2]], [0.5])


def test_a_stored_blob_is_read_from_anything_that_holds_bytes(packed, tmp_path):
    path = tmp_path / "weights"
    path.write_bytes(packed.data)
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    array = np.fromfile(path, np.uint8)
    for blob in (
        path.read_bytes(),
        mapped,
        array,
        array.view(np.int32),
        array.repeat(2)[::2],
        torch.tensor(array),
    ):
        again = pickle.loads(pickle.dumps(wsmodel.PackedWeights(blob)))
        assert vars(again) == vars(packed)
        assert wsmodel.PackedWeights(blob).dequantize().tolist() == [[0.5, -1]]


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (lambda blob: b"", "has 0 bytes"),
        (lambda blob: blob[:127], "has 127 bytes"),
        (lambda blob: blob[:-1], "has 8575 bytes, but its header describes 1 x 2 weights of int4 in 8576"),
        (lambda blob: blob + b"\n", "has 8577 bytes"),
        (lambda blob: blob[128:], "not wsmodel's packed weights"),
        (
            lambda blob: blob[:8] + b"\2" + blob[9:200],
            "version 2 of the layout, and this wsmodel reads up to",
        ),
        (lambda blob: blob[:8] + b"\0" + blob[9:], "damaged at byte 8"),
        (lambda blob: blob.replace(b"int4", b"int9"), "damaged: dtype"),
        (lambda blob: blob[:24] + b"\x7f" * 16 + blob[40:], "damaged: n and k"),
        (lambda blob: "weights.bin", "expected bytes, not a str"),
    ],
)
def test_a_bad_blob_is_refused(packed, change, text):
    for reader in (wsmodel.PackedWeights, wsmodel.unpack_weights):
        with refused(text):
            reader(change(bytes(packed.data)))


def test_the_package_imports_neither_numpy_nor_pytorch():
    script = "import sys, wsmodel; print({'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd="python", text=True) == "set()\n"


def words_of(codes, bits):
    """Each row as a stream of bits, least significant first."""
    stream = (codes[..., None] >> np.arange(bits) & 1).reshape(len(codes), -1)
    return np.ascontiguousarray(np.packbits(stream, axis=1, bitorder="little")).view("<i4")


class Layer:
    def __init__(self, bits=4, n=96, k=512, group_size=128):
        random, groups = np.random.default_rng(0), -(-k // (group_size or k))
        self.bits, self.group_size = bits, group_size
        self.values = random.integers(0, 2**bits, (n, k))
        self.scales = random.random((n, groups)).astype(np.float16)
        self.zeros = random.integers(1, 2**bits, (n, groups))
        self.g_idx = np.arange(k, dtype=np.int32) // (group_size or k)

    def gptq(self, less=1):
        qweight = words_of(self.values, self.bits).T.copy()
        return qweight, self.scales.T.copy(), words_of(self.zeros.T - less, self.bits)

    def awq(self):
        order = np.arange(len(self.values)).reshape(-1, 8)[:, [0, 2, 4, 6, 1, 3, 5, 7]].ravel()
        return words_of(self.values[order].T, 4), self.scales.T.copy(), words_of(self.zeros[order].T, 4)

    def blob(self, scale_dtype="fp16"):
        dtype = f"uint{self.bits}"
        return wsmodel.pack_weights(
            self.values, self.scales, dtype, self.group_size, self.zeros, scale_dtype
        ).data


GROUPINGS = [(512, 128), (96, 32), (160, 0), (416, 64), (1152, 192)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bits", [2, 3, 4, 8])
@pytest.mark.parametrize(("k", "group_size"), GROUPINGS)
def test_gptq(bits, k, group_size):
    layer = Layer(bits, k=k, group_size=group_size)
    assert wsmodel.pack_gptq(*layer.gptq()).data == layer.blob()
    assert wsmodel.pack_gptq(*layer.gptq(), torch.empty(0)).data == layer.blob()
    tensors = map(torch.from_numpy, (*layer.gptq(), layer.g_idx))
    assert wsmodel.pack_gptq(*tensors, scale_dtype="bf16").data == layer.blob("bf16")
    layer.zeros[3] = 0
    config = {"checkpoint_format": "gptq_v2", "bits": bits, "group_size": group_size or -1}
    assert wsmodel.pack_gptq(*layer.gptq(less=0), **config).data == layer.blob()


def test_a_symmetric_gptq_layer_needs_no_zero_points():
    layer = Layer()
    layer.zeros[:] = 8
    packed, kept = (wsmodel.pack_gptq(*layer.gptq(), keep_zeros=keep) for keep in (False, True))
    assert (packed.dtype, packed.zero_points, kept.data) == ("int4", False, layer.blob())
    assert_same_bits(packed.dequantize(), kept.dequantize())
    layer.zeros[-1, -1] = 7
    assert wsmodel.pack_gptq(*layer.gptq()).data == layer.blob()


def less_words(zeros, bits, *words):
    """As GPTQModel exports: it packs the zeros, and subtracts from each word."""
    packed = words_of(zeros.T, bits).view("<u4")
    return (packed - np.resize(np.array(words, "<u4"), packed.shape[1])).view("<i4")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("bits", "ones"), [(2, 0x55555555), (4, 0x11111111), (8, 0x01010101)])
def test_a_zero_of_0_borrows_from_the_next_in_gptqmodel(bits, ones):
    layer = Layer(bits)
    layer.zeros[[5, 6, 15, 40], 2] = 0
    tensors = (*layer.gptq()[:2], less_words(layer.zeros, bits, ones))
    assert wsmodel.pack_gptq(*tensors, checkpoint_format="gptqmodel").data == layer.blob()
    with refused(f"are stored as {2**bits - 1}, which programs mean differently"):
        wsmodel.pack_gptq(*tensors)


def test_a_zero_of_0_overwrites_the_next_in_autogptq():
    layer = Layer()
    layer.zeros[5:8, 2] = 0
    with pytest.warns(RuntimeWarning, match="3 are read as 0, but AutoGPTQ overwrites up to 7") as caught:
        assert wsmodel.pack_gptq(*layer.gptq(), checkpoint_format="autogptq").data == layer.blob()
    assert [warning.filename for warning in caught] == [__file__]


OLD_3_BIT_WORDS = (0x24924924, 0x92492492, 0x49249249)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("zeros", [[4], [3, 4], [2, 3, 3, 4, 4, 5], [4, 5]])
def test_3_bits_are_read_as_either_release_of_gptqmodel_wrote_them(zeros, random):
    layer = Layer(3)
    layer.zeros = random.choice(zeros, layer.zeros.shape)
    qweight, scales, qzeros = layer.gptq()
    for stored in (qzeros, less_words(layer.zeros, 3, *OLD_3_BIT_WORDS)):
        assert wsmodel.pack_gptq(qweight, scales, stored, keep_zeros=True).data == layer.blob()


def test_3_bit_zeros_that_show_no_writer_need_its_name(random):
    layer = Layer(3)
    layer.zeros = random.integers(0, 8, layer.zeros.shape)
    qweight, scales, qzeros = layer.gptq()
    old = less_words(layer.zeros, 3, *OLD_3_BIT_WORDS)
    for writer, stored in {"gptqmodel": qzeros, "gptqmodel_old": old}.items():
        assert wsmodel.pack_gptq(qweight, scales, stored, checkpoint_format=writer).data == layer.blob()
        with refused("gptqmodel_old"):
            wsmodel.pack_gptq(qweight, scales, stored)


def test_a_symmetric_layer_is_never_read_with_another_zero():
    layer = Layer(3)
    layer.zeros[:] = 4
    assert wsmodel.pack_gptq(*layer.gptq(less=4), keep_zeros=True).data == layer.blob()
    with refused("as in a symmetric layer of the format gptq_v2"):
        wsmodel.pack_gptq(*layer.gptq(less=0))


def test_act_order_is_refused(random):
    layer = Layer()
    swapped = layer.g_idx.copy()
    swapped[[300, 511]] = swapped[[511, 300]]
    for g_idx in (random.permutation(layer.g_idx), swapped, layer.g_idx[::-1]):
        with refused("g_idx: act-order (desc_act) is not supported"):
            wsmodel.pack_gptq(*layer.gptq(), g_idx)


@pytest.mark.parametrize("n", [8, 136])
@pytest.mark.parametrize(("k", "group_size"), GROUPINGS)
def test_awq(n, k, group_size):
    layer = Layer(n=n, k=k, group_size=group_size)
    layer.zeros[3] = 0
    assert wsmodel.pack_awq(*layer.awq()).data == layer.blob()
    qweight, scales, qzeros = map(torch.from_numpy, layer.awq())
    assert wsmodel.pack_awq(qweight, scales.bfloat16(), qzeros).data == layer.blob("bf16")


def test_sizes_that_the_shapes_leave_open_are_not_guessed():
    layer = Layer(k=384, group_size=256)
    for pack, tensors in [(wsmodel.pack_gptq, layer.gptq()), (wsmodel.pack_awq, layer.awq())]:
        with refused("group_size: does not follow from k = 384 and 2 groups"):
            pack(*tensors)
        assert pack(*tensors, group_size=256).data == layer.blob()
    assert wsmodel.pack_gptq(*layer.gptq(), layer.g_idx).data == layer.blob()
    with refused("bits: does not follow"):
        wsmodel.pack_gptq(*Layer(n=8).gptq())


def test_a_checkpoints_wrong_tensors_are_refused():
    layer = Layer()
    qweight, scales, qzeros = gptq = layer.gptq()
    for tensors, options, text in [
        (layer.awq(), {}, "is it AWQ's?"),
        ((qweight, qzeros, scales), {}, "qzeros: expected 32-bit integers"),
        ((qweight, qzeros, qzeros), {}, "scales: expected floats"),
        ((qweight, scales, qzeros[:, 1:]), {}, "qzeros: its 11 columns"),
        ((qweight, scales, qzeros[1:]), {}, "qzeros: expected the shape [4, 12]"),
        ((qweight, scales, qzeros[:, :9]), {}, "a whole number of 3-bit codes"),
        (gptq, {"bits": 8}, "qzeros: expected the shape [4, 24]"),
        (gptq, {"bits": 5}, "bits: expected 2, 3, 4 or 8"),
        (gptq, {"group_size": 64}, "scales: expected the shape [8, 96]"),
        (gptq, {"checkpoint_format": "marlin"}, "checkpoint_format: expected gptq or gptq_v2"),
        (gptq, {"g_idx": layer.g_idx[1:]}, "g_idx: expected the shape [512, 1]"),
        (gptq, {"g_idx": layer.g_idx // 2}, "g_idx: has 2 groups, but scales has 4"),
        (gptq, {"g_idx": layer.g_idx, "group_size": 64}, "g_idx has groups of 128"),
    ]:
        with refused(text):
            wsmodel.pack_gptq(*tensors, **options)
    for tensors, text in [
        (gptq, "is it GPTQ's?"),
        ((qweight.T, scales.T, qzeros), "is it the GEMV version?"),
        ((*layer.awq()[:2], qzeros[1:]), "qzeros: expected the shape [4, 12]"),
    ]:
        with refused(text):
            wsmodel.pack_awq(*tensors)
