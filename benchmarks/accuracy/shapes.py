"""The classes of GEMM shapes, and a seeded draw from each."""

import math
import random
from collections.abc import Set
from dataclasses import dataclass, replace

from accuracy.csv_files import Shape
from accuracy.errors import InputError

# TMA needs rows that are multiples of 16 B.
FP8_K_MULTIPLE = 16
FP8_ACCUMULATIONS = ("fast", "promoted")
DRAWS_BEFORE_GIVING_UP = 10_000


@dataclass(frozen=True)
class Side:
    least: int
    most: int
    multiple: int

    def draw(self, generator: random.Random) -> int:
        # Of the generator's methods, only random() gives the same sequence in every Python release.
        length = self.least * (self.most / self.least) ** generator.random()
        fewest, most = math.ceil(self.least / self.multiple), self.most // self.multiple
        return self.multiple * min(max(round(length / self.multiple), fewest), most)


@dataclass(frozen=True)
class ShapeClass:
    m: Side
    n: Side
    k: Side
    is_square: bool = False

    def draw(self, generator: random.Random, is_fp8: bool) -> Shape:
        m = self.m.draw(generator)
        if self.is_square:
            return m, m, m
        k = replace(self.k, multiple=math.lcm(self.k.multiple, FP8_K_MULTIPLE)) if is_fp8 else self.k
        return m, self.n.draw(generator), k.draw(generator)


SQUARE_SIDE = Side(512, 8192, 64)
CLASSES = {
    "square": ShapeClass(SQUARE_SIDE, SQUARE_SIDE, SQUARE_SIDE, is_square=True),
    "short_k": ShapeClass(Side(4096, 32768, 256), Side(768, 8192, 256), Side(128, 1024, 64)),
    "prefill": ShapeClass(Side(384, 4096, 128), Side(2048, 16384, 128), Side(2048, 14336, 256)),
    "decode": ShapeClass(Side(1, 256, 1), Side(2048, 28672, 128), Side(2048, 14336, 256)),
    "ragged": ShapeClass(Side(400, 4300, 1), Side(700, 5200, 8), Side(1000, 5200, 8)),
    "deep_k": ShapeClass(Side(16, 1024, 16), Side(128, 2048, 64), Side(7168, 32768, 256)),
}


@dataclass(frozen=True)
class DrawnProblem:
    class_name: str
    shape: Shape
    fp8_accumulation: str | None


def draw_problems(seed: int, per_class: int, fp8_share: float, excluded: Set[Shape]) -> list[DrawnProblem]:
    generator = random.Random(seed)
    taken = set(excluded)
    problems: list[DrawnProblem] = []
    fp8_count = 0
    for class_name in CLASSES:
        for _ in range(per_class):
            # Keeping to the share at every step spreads FP8 over the classes.
            is_fp8 = fp8_count + 0.5 <= fp8_share * (len(problems) + 1)
            shape = _draw_new_shape(class_name, generator, is_fp8, taken)
            taken.add(shape)
            accumulation = FP8_ACCUMULATIONS[fp8_count % len(FP8_ACCUMULATIONS)] if is_fp8 else None
            problems.append(DrawnProblem(class_name, shape, accumulation))
            fp8_count += is_fp8
    return problems


def _draw_new_shape(class_name: str, generator: random.Random, is_fp8: bool, taken: Set[Shape]) -> Shape:
    for _ in range(DRAWS_BEFORE_GIVING_UP):
        shape = CLASSES[class_name].draw(generator, is_fp8)
        if shape not in taken:
            return shape
    raise InputError(f"every {class_name} shape is drawn or excluded already; lower --per-class")
