"""The measurements behind the page, and where each lies in the source tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from accuracy.errors import InputError
from accuracy.measurements import Row, grouped
from accuracy.sweep_files import read_problems


@dataclass(frozen=True)
class DataSet:
    machine: str
    name: str

    @property
    def csv(self) -> Path:
        return Path("data", self.machine, f"{self.name}.csv")

    def sweep(self, root: Path) -> Path:
        """The machine's own version of the sweep file, if it has one."""
        own = Path("configs", "sweeps", f"{self.name}_{self.machine}.yaml")
        return own if (root / own).is_file() else own.with_stem(self.name)

    def measuring_command(self, root: Path) -> str:
        return f"wsmodel sweep {self.sweep(root)} -o {self.csv} --measure"

    def by_class(self, root: Path, rows: Sequence[Row]) -> dict[str, list[Row]]:
        classes = {p.shape: p.class_name for p in read_problems(root / self.sweep(root)) if p.class_name}
        for row in rows:
            if row.shape not in classes:
                shape = "x".join(map(str, row.shape))
                raise InputError(f"{self.csv} has {shape}, which is under no `# class` in {self.sweep(root)}")
        return grouped(rows, lambda row: classes[row.shape])


HELD_OUT = DataSet("h100", "held_out")
WARM = DataSet("h100", "warm")
SUSTAINED = DataSet("h100", "sustained")
H200 = DataSet("h200", "held_out")
WARPS = DataSet("h100", "warps")
DEPTH = DataSet("h100", "depth")
SEARCH = DataSet("h100", "search")
SUITE = DataSet("h100", "gemm")
PEER_PICKS = DataSet("h100", "peer_picks")
CALIBRATION = DataSet("h100", "calibration")

# They have a floor, and no place on the page.
OTHER_FAMILIES = (DataSet("h100", "attention_held_out"), DataSet("h100", "quantized_held_out"))
SCORED_SETS = (HELD_OUT, WARM, SUSTAINED, H200, WARPS, DEPTH)
SWEPT_SETS = (*SCORED_SETS, SEARCH, SUITE, PEER_PICKS)
ALL_SETS = (*SWEPT_SETS, CALIBRATION)


def require_files(root: Path) -> None:
    missing = [
        f"{data.csv}, from `{data.measuring_command(root)}`"
        for data in ALL_SETS
        if not (root / data.csv).is_file()
    ]
    missing += sorted(
        {str(data.sweep(root)) for data in SWEPT_SETS if not (root / data.sweep(root)).is_file()}
    )
    if missing:
        raise InputError("\n  ".join(["these files are missing:", *missing]))
