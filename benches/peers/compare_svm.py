"""Times `zerogap train` beside LIBSVM, LIBLINEAR and oneDAL on a list of tasks, and recomputes every duality gap.

A line of tab-separated values is printed for each task and solver, and a summary goes to standard error.
"""

import argparse
import csv
from collections.abc import Callable
from functools import partial
from pathlib import Path

import svm_check
import svm_peers
from results import Result, Table
from timing import Answer, fastest, run_peer, run_product

TIGHT = 1e-8
ROUNDING = 1.5  # The gap is recomputed in another order of sums.


def judge(task: svm_check.Task, answers: dict[str, Answer]) -> dict[str, Result]:
    results, best_dual = {}, 0.0
    for name, answer in answers.items():
        if answer["status"] == "not_separable":
            error = svm_check.hull_distance(task, answer)
        elif answer["status"] == "optimal":
            primal, dual = svm_check.bounds(task, answer)
            best_dual = max(best_dual, dual)
            # LIBLINEAR gives no multipliers, so the others' bound stands in for its own.
            error = 1 - (dual if "alpha" in answer else best_dual) / primal
        else:
            results[name] = Result("failed", answer["seconds"])
            continue
        tight = error <= ROUNDING * TIGHT and (answer.get("peer") or svm_check.repair(task, answer) <= TIGHT)
        results[name] = Result("tight" if tight else "unproven", answer["seconds"], error)
    return results


def contenders(path: Path, task: svm_check.Task, options: argparse.Namespace) -> dict[str, Callable[[int], Answer]]:
    command = [options.bin, "train", str(path), "--json", "-c", str(task.c), "--tol", str(TIGHT)]
    command += ["--kernel", "linear"] if task.gamma is None else ["--kernel", "rbf", "--gamma", str(task.gamma)]
    command += ["--threads", str(options.threads), "--time-limit", str(options.limit)]
    runs: dict[str, Callable[[int], Answer]] = {"zerogap": partial(run_product, command, options.limit)}
    for name in filter(None, options.peers.split(",")):
        if svm_peers.applies(name, task):
            runs[name] = partial(run_peer, partial(svm_peers.solve, name, task, options.threads), options.limit)
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds files of LIBSVM text, plain or .gz")
    parser.add_argument("kind", help="which tasks to run: linear, rbf or text in the default list")
    parser.add_argument("--tasks", type=Path, default=Path(__file__).with_name("svm_tasks.tsv"))
    parser.add_argument("--bin", default="target/release/zerogap")
    parser.add_argument("--peers", default="libsvm,liblinear,onedal", help="comma-separated; '' for none")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--limit", type=float, default=30, help="seconds for one fit")
    options = parser.parse_args()

    rows = csv.DictReader(options.tasks.read_text().splitlines(), delimiter="\t")
    tasks = [row for row in rows if row["kind"] == options.kind]
    if not tasks:
        parser.error(f"{options.tasks} has no task of the kind {options.kind}")
    table = Table(options.limit)
    for row in tasks:
        plain = options.folder / row["file"]
        path = plain if plain.exists() else plain.with_name(plain.name + ".gz")
        if not path.exists():
            parser.error(f"there is neither {plain} nor {path}")
        task = svm_check.read(path, float(row["c"]), float(row["gamma"]) if row["gamma"] else None)
        runs = contenders(path, task, options)
        answers = {"zerogap": fastest(runs.pop("zerogap"))}
        # No peer offers to prove that classes overlap.
        if answers["zerogap"]["status"] != "not_separable":
            answers |= {name: fastest(attempt) for name, attempt in runs.items()}
        table.add(f"{row['file']} C={row['c']}", judge(task, answers))
    table.summarise()


if __name__ == "__main__":
    main()
