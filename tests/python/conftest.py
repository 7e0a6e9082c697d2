import ctypes
import os
from pathlib import Path

import pytest

if "WSMODEL_BINARY" in os.environ:
    os.environ["WSMODEL_LIBRARY"] = str(Path(os.environ["WSMODEL_BINARY"]).with_name("libwsmodel.so"))


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSMODEL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield Path(os.environ["WSMODEL_CACHE_DIR"])


def view_of(address, sizes, strides, dtype):
    import torch

    span = 1 + sum((size - 1) * step for size, step in zip(sizes, strides, strict=True))
    memory = (ctypes.c_char * (dtype.itemsize * span)).from_address(address)
    return torch.frombuffer(memory, dtype=dtype).as_strided(sizes, strides)


class HostKernel:
    """Does on the CPU what a GEMM's arguments say, and holds them to what its request promised."""

    def __init__(self, request):
        self.problem = request["problem"]

    def workspace_bytes(self, _arguments):
        return 32

    def launch(self, arguments, _stream):
        import torch

        from wsmodel.torch._arguments import GemmArguments

        x, p = GemmArguments.from_buffer_copy(arguments), self.problem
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
        view(x.d, x.m, x.n, x.n, x.stride_d).copy_(a.float() @ b.float().mT + bias)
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

        from wsmodel.torch._attention_launch import AttentionArguments

        x, p = AttentionArguments.from_buffer_copy(arguments), self.problem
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
            o, lse = exact(
                *(torch.stack(each, 1) for each in (q, k, v)), diagonal if p["causal"] else None, x.scale
            )
            for i, (row, (outer, token)) in enumerate(
                zip(tokens("o", sequence), rows("lse", sequence), strict=True)
            ):
                row.copy_(o[:, i])
                if x.lse:
                    length = x.q_tokens or x.seq
                    address = x.lse + 4 * (outer * x.heads * length + token)
                    view_of(address, (x.heads,), (length,), torch.float32).copy_(lse[:, i])
        return 0


def host_kernel(request):
    return (HostAttention if request["problem"]["kernel"] == "attention" else HostKernel)(request)


@pytest.fixture
def device(monkeypatch):
    """A GPU if there is one, and otherwise the CPU with a stand-in for the kernels."""
    import torch

    from wsmodel.torch import _cuda, _launch

    torch.manual_seed(0)
    if torch.cuda.is_available():
        return "cuda"
    monkeypatch.setattr(_launch._native, "Kernel", host_kernel)
    for module in (_launch, _cuda):
        monkeypatch.setattr(module, "current_stream", lambda _device: 0)
        monkeypatch.setattr(module, "allocate", lambda size, _device, _stream: size)
        monkeypatch.setattr(module, "release", lambda _address: None)
    monkeypatch.setattr(_launch, "is_on_gpu", lambda _tensor: True)
    monkeypatch.setattr(_launch, "_plans", {})
    monkeypatch.setattr(_launch, "_other_plans", {})
    return "cpu"
