"""Linear SVMs in passes on generated rows of 50 features: from Parquet files, beside SGD, and on a cluster."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster
from sklearn.linear_model import SGDClassifier

import zerogap.dask
import zerogap.svm

COMMAND = Path(__file__).parents[2] / "target/release/zerogap"
FEATURES = 50
BLOCK = 250_000


def block(number: int) -> tuple[np.ndarray, np.ndarray]:
    """Normal rows in single precision. Noise puts about a tenth of them on the wrong side of a plane."""
    plane, rng = np.random.default_rng(0).normal(size=FEATURES), np.random.default_rng(1 + number)
    X = rng.standard_normal((BLOCK, FEATURES), np.float32)
    return X, np.sign(X @ plane / np.linalg.norm(plane) + 0.3 + rng.normal(size=BLOCK) / 3)


def from_files(rows: int) -> None:
    """The command on a tenth of the rows and on all of them, each under a limit of 500 MB."""
    print("rows\tpasses\tgap\tseconds\tpeak MB")
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{number}.parquet" for number in range(rows // BLOCK)]
        for number, path in enumerate(paths):
            X, y = block(number)
            table = pa.table({f"x{j}": X[:, j] for j in range(FEATURES)} | {"y": y})
            pq.write_table(table, path, use_dictionary=False)
        for files in paths[: len(paths) // 10], paths:
            # A child of this process would start with this process's peak.
            line = ["time", "-f", "%M", COMMAND, "train", *files, "--label", "y", "--memory-limit", "500MB", "--json"]
            done = subprocess.run(list(map(str, line)), capture_output=True, check=True)
            answer, peak = json.loads(done.stdout), int(done.stderr.split()[-1]) * 1024 / 1e6
            figures = f"{answer['passes']}\t{answer['gap']:.0e}\t{answer['seconds']:.1f}\t{peak:.0f}"
            print(f"{len(files) * BLOCK}\t{figures}")


def beside_sgd(rows: int) -> None:
    """Each method's objective over the optimum of training in memory. Blocks are uneven, and some have one class."""
    X, y = (np.concatenate(parts, dtype=float) for parts in zip(*map(block, range(rows // BLOCK)), strict=True))
    optimum = zerogap.svm.LinearSVC(loss="hinge").fit(X, y).primal_value_[0]

    def report(name: str, model: SGDClassifier, X: np.ndarray, y: np.ndarray) -> None:
        began, model = time.perf_counter(), model.fit(X, y)
        seconds, weights = time.perf_counter() - began, model.coef_[0]
        value = weights @ weights / 2 + np.maximum(0, 1 - np.asarray(y * model.decision_function(X))).sum()
        print(f"{name}\t{model.n_iter_}\t{seconds:.1f}\t{value / optimum - 1:.1e}")

    print("method\tpasses\tseconds\tover the optimum")
    order, cuts = np.argsort(y), np.diff(len(y) * np.array([0, 3, 3, 20, 45, 45, 70, 99, 100]) // 100)
    with dask.config.set(scheduler="synchronous"):
        blocks = da.from_array(X[order], (tuple(cuts), -1), name=False)
        report("zerogap", zerogap.dask.LinearSVC(loss="hinge"), blocks, y[order])
    for passes in 10, 100:
        report("SGD", SGDClassifier(alpha=1 / len(y), max_iter=passes, tol=None, random_state=0), X, y)


def on_a_cluster(rows: int) -> None:
    """One worker process and two, each with one thread and its share of the rows in memory."""
    print("workers\tpasses\tgap\tseconds")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for workers in 1, 2:
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=workers, threads_per_worker=1, **options) as cluster, Client(cluster):
            blocks = [dask.delayed(block)(number) for number in range(rows // BLOCK)]
            X = da.concatenate([da.from_delayed(each[0], (BLOCK, FEATURES), np.float32) for each in blocks])
            y = da.concatenate([da.from_delayed(each[1], (BLOCK,), float) for each in blocks])
            X, y = dask.persist(X, y)
            # Also has the workers import the package.
            zerogap.dask.LinearSVR(loss="squared_epsilon_insensitive").fit(X[:: BLOCK // 10], y[:: BLOCK // 10])
            began, model = time.perf_counter(), zerogap.dask.LinearSVC(loss="hinge").fit(X, y)
            print(f"{workers}\t{model.n_iter_}\t{model.gap_:.0e}\t{time.perf_counter() - began:.1f}")


if __name__ == "__main__":
    parts = {"files": (from_files, 10_000_000), "sgd": (beside_sgd, 1_000_000), "cluster": (on_a_cluster, 10_000_000)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    run, rows = parts[parser.parse_args().part]
    run(rows)
