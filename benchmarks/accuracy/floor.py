"""The errors that a change to the model may not worsen, as `wsmodel score` reports them."""

from collections.abc import Mapping

from accuracy.data_sets import DataSet
from accuracy.wsmodel import Score


def floor_text(scores: Mapping[DataSet, Score]) -> str:
    lines = ["machine,file,engine,rows,mean_error,p95_error"]
    lines += [
        f"{data.machine},{data.csv.name},{errors['engine']},{errors['measurements']},"
        f"{errors['mean_error']:.6f},{errors['p95_error']:.6f}"
        for data, score in scores.items()
        for errors in score.report["accuracy"]
    ]
    return "\n".join(lines) + "\n"
