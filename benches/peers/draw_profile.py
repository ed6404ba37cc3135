"""Draws the performance profile (Dolan and Moré, 2002) of tables from compare_qp.py, and lists where a peer won."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from results import PROVED

WIDEST = 64


def read(paths: list[Path]) -> list[tuple[str, dict[str, float]]]:
    """Each problem with each solver's seconds, which are infinite for an answer that is not right to 1e-6."""
    problems: dict[tuple[Path, str], dict[str, float]] = defaultdict(dict)
    for path in paths:
        for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
            seconds = float(row["seconds"] if row["verdict"] in PROVED else "inf")
            problems[path, row["problem"]][row["solver"]] = seconds
    return [(name, times) for (_, name), times in problems.items()]


def draw(problems: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(6.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for solver in problems[0]:
        ratios = sorted(r for times in problems if (r := times[solver] / min(times.values())) <= WIDEST)
        shares = [100 * count / len(problems) for count in range(len(ratios) + 1)]
        axes.step([1, *ratios, WIDEST], [*shares, shares[-1]], where="post", label=solver)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlim=(1, WIDEST), ylim=(0, 102), xlabel="time over the quickest right answer's")
    axes.set_ylabel(f"% of {len(problems)} problems, right to 1e-6")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "profile"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the picture to write")
    options = parser.parse_args()
    problems = read(options.tables)
    draw([times for _, times in problems], options.output)
    for name, times in problems:
        quickest = min(times, key=times.__getitem__)
        if times[quickest] < times["zerogap"]:
            print(f"{name}: {1e3 * times['zerogap']:.3g} ms, {quickest} {1e3 * times[quickest]:.3g} ms")


if __name__ == "__main__":
    main()
