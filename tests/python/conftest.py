import ctypes
import itertools
import os
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest

if "WSMODEL_BINARY" in os.environ:
    os.environ["WSMODEL_LIBRARY"] = str(Path(os.environ["WSMODEL_BINARY"]).with_name("libwsmodel.so"))


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSMODEL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield Path(os.environ["WSMODEL_CACHE_DIR"])


def unpacked(kernel, arguments):
    from wsmodel.torch._arguments import layout_of

    size, fields = layout_of(kernel)
    assert len(arguments) == size
    values = {name: struct.unpack_from(form, arguments, offset) for name, (offset, form) in fields.items()}
    return SimpleNamespace(
        **{name: list(each) if len(each) > 1 else each[0] for name, each in values.items()}
    )


def view_of(address, sizes, strides, dtype):
    import torch

    span = 1 + sum((size - 1) * step for size, step in zip(sizes, strides, strict=True))
    memory = (ctypes.c_char * (dtype.itemsize * span)).from_address(address)
    return torch.frombuffer(memory, dtype=dtype).as_strided(sizes, strides)


class HostKernel:
    """Does on the CPU what a GEMM's arguments say, and holds them to what its request promised."""

    def __init__(self, request):
        self.facts = {"serves_class": False, "overlaps_well": True}
        self.problem = request["problem"]

    def workspace_bytes(self, _arguments):
        return 32

    def launch(self, arguments, _stream):
        import torch
        from inference_cases import activate

        x, p = unpacked("gemm", arguments), self.problem
        dtype = {"bf16": torch.bfloat16, "fp16": torch.float16}[p["dtype"]]

        def view(address, rows, columns, pitch, stride, transposed=False, align=2):
            assert pitch >= (rows if transposed else columns)
            assert address % align == 2 * stride % align == 0
            sizes, strides = (
                (x.batch, rows, columns),
                (stride, 1, pitch) if transposed else (stride, pitch, 1),
            )
            return view_of(address, sizes, strides, dtype)

        assert x.workspace
        assert bool(x.bias) == p["bias"]
        a = view(x.a, x.m, x.k, x.lda, x.stride_a, p["layout_a"] == "km", p["align_a_bytes"])
        b = view(x.b, x.n, x.k, x.ldb, x.stride_b, p["layout_b"] == "kn", p["align_b_bytes"])
        bias = view(x.bias, 1, x.n, x.n, 0).float() if x.bias else 0
        d = activate(a.float() @ b.float().mT + bias, p.get("activation"))
        view(x.d, x.m, d.shape[2], d.shape[2], x.stride_d).copy_(d)
        return 0


class HostAttention(HostKernel):
    """The same for attention. The solver must accept its problem."""

    def __init__(self, request):
        import wsmodel

        super().__init__(request)
        wsmodel.predict(self.problem, request["config"], engine="analytic")

    def launch(self, arguments, _stream):
        import torch
        from attention_cases import exact

        x, p = unpacked("attention", arguments), self.problem
        dtype = {"bf16": torch.bfloat16, "fp16": torch.float16}[p["dtype"]]

        def entry(array, index, otherwise):
            return ctypes.c_int32.from_address(array + 4 * index).value if array else otherwise

        def rows(name, sequence):
            side, most = ("q", x.seq) if name in ("q", "o", "lse") else ("kv", x.seq_kv)
            starts, lengths = getattr(x, f"{side}_starts"), getattr(x, f"{side}_lengths")
            start = entry(starts, sequence, 0)
            for token in range(entry(lengths, sequence, entry(starts, sequence + 1, most) - start)):
                if side == "kv" and x.block_table:
                    page, offset = divmod(token, p["page_size"])
                    yield entry(x.block_table, sequence * x.block_table_stride + page, 0), offset
                else:
                    yield 0 if starts else sequence, start + token

        def tokens(name, sequence):
            (outer, head, token), base = getattr(x, f"{name}_strides"), getattr(x, name)
            assert base % 16 == outer % 8 == head % 8 == token % 8 == 0
            shape = (x.heads if name in "qo" else x.kv_heads, p["head_dim"])
            return [
                view_of(base + 2 * (i * outer + j * token), shape, (head, 1), dtype)
                for i, j in rows(name, sequence)
            ]

        assert x.workspace
        assert p["lse"] or not x.lse
        for sequence in range(x.batch):
            q, k, v = (tokens(name, sequence) for name in "qkv")
            if not q:
                continue
            diagonal = 0 if p["causal_align"] == "top_left" else len(k) - len(q)
            stacked = (torch.stack(each, 1) for each in (q, k, v))
            o, lse = exact(*stacked, diagonal if p["causal"] else None, x.scale, p["window"])
            for i, (row, (outer, token)) in enumerate(
                zip(tokens("o", sequence), rows("lse", sequence), strict=True)
            ):
                row.copy_(o[:, i])
                if x.lse:
                    length = x.q_tokens or x.seq
                    address = x.lse + 4 * (outer * x.heads * length + token)
                    view_of(address, (x.heads,), (length,), torch.float32).copy_(lse[:, i])
        return 0


class HostInference(HostKernel):
    """The same for packed weights, scales and groups. The solver must accept its problem."""

    def __init__(self, request):
        import wsmodel

        super().__init__(request)
        wsmodel.predict(self.problem, request["config"], engine="analytic")

    def matrix(self, name, address, rows, columns, pitch):
        from inference_cases import DTYPES

        dtype = DTYPES[self.problem[f"dtype_{name}"]]
        transposed = self.problem.get(f"layout_{name}") in ("km", "kn")
        assert address % self.problem[f"align_{name}_bytes"] == 0
        assert pitch >= (rows if transposed else columns)
        return view_of(address, (rows, columns), (1, pitch) if transposed else (pitch, 1), dtype)

    def packed_weights(self, x, group):
        import torch
        from inference_cases import bits_of

        import wsmodel

        p, address = self.problem, x.b + group * x.stride_b
        assert address % 16 == x.ldb == 0
        depth = -(-x.k // 256) * 256
        scales = -(-depth // (p["group_size"] or depth)) * (4 if p["zero_points"] else 2)
        size = 128 + -(-x.n // 64) * 64 * (depth * bits_of(p["dtype_b"]) // 8 + scales)
        packed = wsmodel.PackedWeights(ctypes.string_at(address, size))
        assert (packed.n, packed.k, packed.dtype, packed.scale_dtype) == (
            x.n,
            x.k,
            p["dtype_b"],
            p["dtype_a"],
        )
        return torch.as_tensor(packed.dequantize()).double()

    def weights(self, x, group):
        import torch
        from inference_cases import DTYPES, spread

        p = self.problem
        if "group_size" in p:
            return self.packed_weights(x, group)
        address = x.b + group * x.stride_b * DTYPES[p["dtype_b"]].itemsize
        b = self.matrix("b", address, x.n, x.k, x.ldb).double()
        if p["scale_b"] == "none":
            return b
        blocks = -(-x.n // 128), -(-x.k // 128)
        shape = {"tensor": (1, 1), "row": (x.n, 1), "block": blocks}[p["scale_b"]]
        scales = view_of(x.scale_b + 4 * group * x.stride_scale_b, shape, (shape[1], 1), torch.float32)
        return b * (spread(scales, b.shape, 128) if p["scale_b"] == "block" else scales)

    def activations(self, x):
        import torch
        from inference_cases import spread

        p = self.problem
        rows = view_of(x.a_rows, (x.m,), (1,), torch.int32) if x.a_rows else torch.arange(x.m)
        tokens = int(rows.max()) + 1
        a = self.matrix("a", x.a, tokens, x.k, x.lda).double()
        if p["scale_a"] == "block":
            strides = x.scale_a_row_stride or 1, x.scale_a_block_stride or x.m
            a *= spread(view_of(x.scale_a, (tokens, -(-x.k // 128)), strides, torch.float32), a.shape, 1)
        elif p["scale_a"] != "none":
            a *= view_of(x.scale_a, (tokens, 1), (int(p["scale_a"] == "row"), 1), torch.float32)
        return a[rows]

    def launch(self, arguments, _stream):
        import torch
        from inference_cases import activate

        x, p = unpacked("gemm", arguments), self.problem
        assert x.workspace
        assert (bool(x.bias), bool(x.a_rows)) == (p["bias"], p["gather"])
        assert (bool(x.scale_a), bool(x.scale_b)) == (p["scale_a"] != "none", p["scale_b"] != "none")
        assert x.groups == (len(p["group_rows"].split(",")) if "group_rows" in p else p["groups"])
        columns = x.n // 2 if p["activation"] == "swiglu" else x.n
        a, d = self.activations(x), self.matrix("d", x.d, x.m, columns, x.ldd or columns)
        bias = view_of(x.bias, (x.n,), (1,), d.dtype).double() if x.bias else 0
        ends = view_of(x.group_ends, (x.groups,), (1,), torch.int32).tolist() if x.groups else [x.m]
        for group, (start, end) in enumerate(itertools.pairwise([0, *ends])):
            d[start:end] = activate(a[start:end] @ self.weights(x, group).T + bias, p["activation"])
        return 0


def host_kernel(request):
    problem = request["problem"]
    if problem["kernel"] == "attention":
        return HostAttention(request)
    return (HostInference if "dtype_b" in problem else HostKernel)(request)


@pytest.fixture
def device(monkeypatch):
    """A GPU if there is one, and otherwise the CPU with a stand-in for the kernels."""
    import torch

    from wsmodel import _native
    from wsmodel._jit.kernel import JitKernel
    from wsmodel.torch import _cuda, _launch, _plans

    torch.manual_seed(0)
    if torch.cuda.is_available():
        return "cuda"
    monkeypatch.setattr(_native, "Kernel", host_kernel)
    monkeypatch.setattr(_cuda, "allocate", lambda size, _device, _stream: size)
    monkeypatch.setattr(_cuda, "release", lambda _address: None)
    monkeypatch.setattr(_launch, "is_on_gpu", lambda _tensor: True)
    monkeypatch.setattr(_plans, "known", {})
    monkeypatch.setattr(JitKernel, "__getitem__", lambda kernel, grid: kernel.interpret[grid])
    return "cpu"
