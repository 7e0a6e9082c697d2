"""Seeded random kernels. All of their values are small whole numbers, so any right result is the same."""

import importlib.util
import math
import random
from contextlib import contextmanager
from dataclasses import dataclass

import torch

#: Sums below this are exact in fp32.
EXACT = 2**22


@dataclass(frozen=True)
class Axis:
    """`name` is its size, `name_at` the tile's indices along it, and `name_step` counts the tiles."""

    name: str
    size: int
    block: int

    @property
    def steps(self):
        return -(-self.size // self.block)


@dataclass(frozen=True)
class Value:
    name: str
    axes: tuple[Axis, ...]
    bound: int
    #: Of a value that was just loaded. Any other is in fp32.
    dtype: torch.dtype = torch.float32

    @property
    def wide(self):
        return self.name if self.dtype == torch.float32 else f"{self.name}.to(tl.float32)"


def spread(text, axis, axes):
    return text if len(axes) == 1 else text + ("[:, None]" if axis == axes[0] else "[None, :]")


class RandomProgram:
    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        self.data = torch.Generator().manual_seed(seed)
        self.arguments, self.outputs, self.lines, self.depth, self.count = {}, [], [], 1, 0
        self.has_dots = self.random.random() < 0.75
        self.is_aligned = self.random.random() < 0.7
        self.narrow = {0: torch.float8_e4m3fn, 2: torch.float32, 5: torch.float32}.get(
            seed % 7, torch.float16
        )
        rows, columns = ([32, 64, 128], [32, 64, 128]) if self.has_dots else ([2, 8, 32], [16, 128, 256])
        if self.has_dots and seed % 5 == 1:
            rows, columns = [16, 32], [16, 32]
        m, n = self.new_axis(rows, 3), self.new_axis(columns, 2)
        self.grid = (m.steps, n.steps)
        for index, axis in enumerate((m, n)):
            self.enter(axis, f"tl.program_id({index})")
        self.whole = self.new_axis([32, 64], 1)
        self.enter(self.whole, "0")
        self.open_axes = [m, n]
        self.store(self.tile((m, n), 3))
        if self.random.random() < 0.4:
            self.store(self.vector(self.random.choice((m, n)), 2))

    @property
    def source(self):
        head = ["import triton", "import triton.language as tl", "@triton.jit"]
        return "\n".join([*head, f"def kernel({', '.join(self.arguments)}):", *self.lines, ""])

    def kernel(self, folder):
        path = folder / f"random_{self.seed}.py"
        path.write_text(self.source)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.kernel

    def run(self, kernel, device="cpu", **options):
        """Returns the outputs, with what lies between their rows."""
        wholes, given = {}, []
        for name, each in self.arguments.items():
            if isinstance(each, tuple):
                wholes[name] = each[0].to(device, copy=True)
            given.append(wholes[name][each[1] :] if name in wholes else each)
        kernel[self.grid](*given, **options)
        return {name: wholes[name].cpu() for name in self.outputs}

    # ---- Text ----

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def write(self, line):
        self.lines.append("    " * self.depth + line)

    @contextmanager
    def block(self, head):
        self.write(head)
        self.depth += 1
        yield
        self.depth -= 1

    def let(self, text, axes, bound, dtype=torch.float32):
        self.write(f"{(name := self.fresh('v'))} = {text}")
        return Value(name, axes, bound, dtype)

    def small(self, value, bound):
        """Its lowest bits, if it may be larger."""
        if value.bound <= bound:
            return value
        return self.let(f"(({value.wide}.to(tl.int32) & 7) - 4).to(tl.float32)", value.axes, 4)

    # ---- Memory ----

    def new_axis(self, blocks, most_steps, least=1):
        block = self.random.choice(blocks)
        size = self.random.randint(least, block * most_steps)
        axis = Axis(self.fresh("N"), -(-size // 16) * 16 if self.is_aligned else size, block)
        self.arguments[axis.name] = axis.size
        return axis

    def enter(self, axis, step):
        self.write(f"{axis.name}_step = {step}")
        self.write(f"{axis.name}_at = {axis.name}_step * {axis.block} + tl.arange(0, {axis.block})")

    def tensor(self, axes, copies, dtype):
        """Returns its name and the text of each axis's stride, with the contiguous axis's last."""
        order = self.random.sample(axes, len(axes)) if self.random.random() < 0.3 else list(axes)
        is_odd = not self.is_aligned and self.random.random() < 0.5
        pitch = order[-1].size + 3 if is_odd else (order[-1].size // 16 + 1) * 16
        each = pitch * (order[0].size if len(axes) == 2 else 1)
        start = 1 if is_odd else 16
        whole = torch.randint(-2, 3, (start + each * copies + 16,), generator=self.data).float().to(dtype)
        name = self.fresh("p")
        self.arguments |= {name: (whole, start), f"{name}_pitch": pitch, f"{name}_each": each}
        return name, {order[0]: f"{name}_pitch"} | {order[-1]: "1"}

    def addresses(self, base, axes, strides, indices=None):
        terms = [
            f"{spread((indices or {}).get(axis, f'{axis.name}_at'), axis, axes)} * {strides[axis]}"
            for axis in axes
        ]
        return " + ".join([base, *terms])

    def mask(self, masked, axes):
        return " & ".join(f"({spread(f'{axis.name}_at', axis, axes)} < {axis.name})" for axis in masked)

    def load(self, axes, dtype=None):
        dtype = dtype or self.random.choice([torch.float16, torch.float32, torch.int32])
        name, strides = self.tensor(axes, 1, dtype)
        form = self.random.choice(["mask"] * 4 + ["other", "wrap", "gather", "descriptor"])
        first = axes[0]
        if (
            form == "descriptor"
            and self.is_aligned
            and min(axis.block for axis in axes) >= 16
            and len(axes) == 2
        ):
            a, b = strides
            described = (
                f"{name}, [{a.name}, {b.name}], [{name}_pitch, 1], [{a.block}, {b.block}]).load("
                f"[{a.name}_step * {a.block}, {b.name}_step * {b.block}])"
            )
            return self.let(
                f"tl.make_tensor_descriptor({described}{'' if a == first else '.T'}", axes, 2, dtype
            )
        indices, masked = {}, axes
        if form == "wrap" and len(axes) == 2 and first.size > 0:
            indices, masked = {first: f"({first.name}_at % {first.name})"}, axes[1:]
        if form == "gather" and first.size > 0:
            table = self.fresh("p")
            self.arguments[table] = (torch.randperm(first.size, generator=self.data).int(), 0)
            text = f"tl.load({table} + {first.name}_at, mask={first.name}_at < {first.name}, other=0)"
            indices = {first: self.let(text, (first,), 0).name}
        other = "1.0" if form == "other" else "0.0"
        text = f"tl.load({self.addresses(name, axes, strides, indices)}, {self.mask(masked, axes)}, {other})"
        return self.let(text, axes, 2, dtype)

    def store(self, value, reads_back=False):
        """Each program and trip has a copy of its own, unless all add to one."""
        adds = not reads_back and self.random.random() < 0.12
        dtype = torch.float32 if adds else self.random.choice([torch.float16, torch.float16, torch.float32])
        value = self.small(value, 2048)
        others = [] if adds else [axis for axis in self.open_axes if axis not in value.axes]
        name, strides = self.tensor(value.axes, math.prod(axis.steps for axis in others), dtype)
        self.outputs.append(name)
        copy = "0"
        for axis in others:
            copy = f"({copy} * {axis.steps} + {axis.name}_step)"
        places = self.addresses(f"{name} + {copy} * {name}_each", value.axes, strides)
        mask = self.mask(value.axes, value.axes)
        self.write(f"tl.{'atomic_add' if adds else 'store'}({places}, {value.wide}, {mask})")
        if not reads_back:
            return value
        self.write("tl.debug_barrier()")
        return self.let(f"tl.load({places}, {mask}, 0.0)", value.axes, value.bound, dtype)

    # ---- Values ----

    def vector(self, axis, depth):
        if depth <= 0 or self.random.random() < 0.3:
            return self.load((axis,))
        other = self.random.choice([each for each in (*self.open_axes, self.whole) if each != axis])
        axes = tuple(self.random.sample((axis, other), 2))
        return self.reduced(self.tile(axes, depth - 1), axis)

    def reduced(self, tile, kept):
        tile, dimension = self.small(tile, EXACT // 256), 1 - tile.axes.index(kept)
        how = self.random.choice(["sum", "sum", "max", "min"])
        return self.let(
            f"tl.{how}({tile.wide}, {dimension})", (kept,), tile.bound * tile.axes[dimension].block
        )

    def tile(self, axes, depth):
        if depth <= 0:
            return self.load(axes)
        makers = [self.combined, self.with_vector, self.looped, self.looped, self.rare]
        return self.random.choice(makers + [self.product, self.looped] * self.has_dots)(axes, depth - 1)

    def operation(self, a, b, texts, axes):
        form, bound = self.random.choice(
            [
                ("{0} + {1}", a.bound + b.bound),
                ("{0} - 2 * {1}", a.bound + 2 * b.bound),
                ("{0} * {1} + {0}", a.bound * (b.bound + 1)),
                ("tl.maximum({0}, {1}) - {0}", 2 * max(a.bound, b.bound)),
                ("tl.where({1} > 0, {0}, tl.abs({0}) + {1})", a.bound + b.bound),
            ]
        )
        return self.let(form.format(*texts), axes, bound)

    def combined(self, axes, depth):
        a, b = (self.small(self.tile(axes, each), 1024) for each in (depth, depth - 1))
        return self.operation(a, b, (a.wide, b.wide), axes)

    def with_vector(self, axes, depth):
        a, axis = self.small(self.tile(axes, depth), 1024), self.random.choice(axes)
        b = self.small(
            self.reduced(a, axis) if self.random.random() < 0.5 else self.vector(axis, depth), 1024
        )
        return self.operation(a, b, (a.wide, spread(b.wide, axis, axes)), axes)

    def rare(self, axes, depth):
        form = self.random.choice(["transposed", "stored", "read back", "branch", "diagonal", "scan"])
        a = self.tile(axes[::-1] if form == "transposed" else axes, depth)
        if form == "transposed":
            return self.let(f"{a.name}.T", axes, a.bound, a.dtype)
        if form == "scan":
            a, axis, is_reversed = self.small(a, 1024), self.random.randrange(2), self.random.random() < 0.5
            return self.let(f"tl.cumsum({a.wide}, {axis}, {is_reversed})", axes, a.bound * axes[axis].block)
        if form == "diagonal":
            rows, columns = (spread(f"{axis.name}_at", axis, axes) for axis in axes)
            return self.let(f"tl.where({rows} >= {columns}, {a.wide}, -1.0)", axes, a.bound)
        if form != "branch":
            return self.store(a, reads_back=form == "read back")
        result = self.let(a.wide, axes, a.bound)
        with self.block(f"if {self.random.choice(self.open_axes).name}_step % 2 == 0:"):
            b = self.tile(axes, depth)
            self.write(f"{result.name} = {b.wide}")
        return Value(result.name, axes, max(a.bound, b.bound))

    def operand(self, axes, depth):
        if depth <= 0 or self.random.random() < 0.6:
            return self.load(axes, self.narrow).name
        narrow = str(self.narrow).replace("torch", "tl").replace("_e4m3fn", "e4nv")
        return f"{self.small(self.tile(axes, depth), 4).wide}.to({narrow})"

    def product(self, axes, depth):
        if self.whole in axes:
            return self.load(axes)
        a, b = self.operand((axes[0], self.whole), depth), self.operand((self.whole, axes[1]), depth)
        return self.let(f"tl.dot({a}, {b})", axes, 16 * self.whole.block)

    def looped(self, axes, depth):
        axis = self.new_axis([32, 64], 3, least=-16)
        axis = Axis(axis.name, max(0, axis.size), axis.block)
        self.arguments[axis.name] = axis.size
        shape = f"({axes[0].block}, {axes[1].block})"
        first = self.load(axes).wide if self.random.random() < 0.2 else f"tl.zeros({shape}, tl.float32)"
        total = self.let(first, axes, 2).name
        with self.block(f"for {axis.name}_trip in range(tl.cdiv({axis.name}, {axis.block})):"):
            self.enter(axis, f"{axis.name}_trip")
            self.open_axes.append(axis)
            if self.has_dots and self.random.random() < 0.85:
                a, b = self.operand((axes[0], axis), depth), self.operand((axis, axes[1]), depth - 1)
                form = self.random.choice(
                    [
                        "tl.dot({1}, {2}, {0})",
                        "{0} + tl.dot({1}, {2})",
                        "tl.dot({1}, {2}, -{0})",
                        "tl.dot({1}, {2}, {0}, 'ieee')",
                    ]
                )
                self.write(f"{total} = {form.format(total, a, b)}")
                bound = 16 * axis.block
            else:
                kept = self.random.choice(axes)
                each = self.small(self.reduced(self.tile((kept, axis), depth - 1), kept), 1024)
                self.write(f"{total} += {spread(each.wide, kept, axes)}")
                bound = each.bound
            self.open_axes.pop()
        return Value(total, axes, 2 + bound * axis.steps)
