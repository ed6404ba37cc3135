"""Times the Python package beside its peers, in one process and with each call's overhead.

`qp FOLDER` solves each MPS or QPS file as dense arrays, by `zerogap.solve_qp` and by `daqp.solve`.
`svm FILE` fits `SVC()` to LIBSVM text, ours and scikit-learn's.
"""

import argparse
import gzip
import math
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import daqp
import numpy as np
from sklearn import svm
from sklearn.datasets import load_svmlight_file

import qps
import zerogap
from zerogap.svm import SVC

ROUND_SECONDS = 0.002  # Short, so that some round of each contender has the core to itself.
QP_ROUNDS = 60
SVM_ROUNDS = 3
DAQP_INFINITY = 1e30
DAQP_EQUALITY = 5


def quickest(calls: list[Callable[[], object]], rounds: int) -> list[float]:
    """The least processor time of each call. They take turns, so that a busy machine slows them alike."""

    def seconds(call: Callable[[], object], repeats: int) -> float:
        began = time.process_time()
        for _ in range(repeats):
            call()
        return (time.process_time() - began) / repeats

    repeats = [math.ceil(ROUND_SECONDS / max(min(seconds(call, 1) for _ in range(2)), 1e-6)) for call in calls]
    return list(np.min([list(map(seconds, calls, repeats)) for _ in range(rounds)], axis=0))


def time_qp(qp: qps.Qp) -> list[float]:
    """Each solver gets the problem in its own convention, and each call ends with x in an array."""
    P, q, rows, is_equality = qp.P.toarray("C"), qp.q, qp.A.toarray("C"), qp.row_lower == qp.row_upper
    upper, lower = (np.isfinite(side) & ~is_equality for side in (qp.row_upper, qp.row_lower))
    G, h = np.vstack([rows[upper], -rows[lower]]), np.r_[qp.row_upper[upper], -qp.row_lower[lower]]
    has_bounds = bool(np.isfinite([qp.lower, qp.upper]).any())
    ours = (
        *((G, h) if len(h) else (None, None)),
        *((rows[is_equality], qp.row_upper[is_equality]) if is_equality.any() else (None, None)),
        *((qp.lower, qp.upper) if has_bounds else (None, None)),
    )
    bounds = len(q) * has_bounds
    above = np.minimum(np.r_[qp.upper[:bounds], qp.row_upper], DAQP_INFINITY)
    below = np.maximum(np.r_[qp.lower[:bounds], qp.row_lower], -DAQP_INFINITY)
    theirs = (rows, above, below, (DAQP_EQUALITY * (above == below)).astype(np.intc))

    result, (x, _, code, _) = zerogap.solve_qp(P, q, *ours), daqp.solve(P, q, *theirs)
    if result.status != "optimal" or code != 1 or not np.isclose(result.objective, x @ P @ x / 2 + q @ x, atol=1e-4):
        raise SystemExit(f"the answers differ: {result!r}, and DAQP's code is {code}")
    return quickest([lambda: zerogap.solve_qp(P, q, *ours).x, lambda: daqp.solve(P, q, *theirs)[0]], QP_ROUNDS)


def compare_qps(folder: Path) -> None:
    ratios = []
    print("problem\tvariables\tzerogap µs\tDAQP µs\tratio")
    for path in sorted(path for path in folder.iterdir() if {".mps", ".qps"} & set(path.suffixes)):
        qp = qps.read(path)
        ours, theirs = time_qp(qp)
        ratios.append(ours / theirs)
        print(f"{path.name.split('.')[0]}\t{len(qp.q)}\t{1e6 * ours:.1f}\t{1e6 * theirs:.1f}\t{ratios[-1]:.2f}")
    print(f"time as a share of DAQP's: geometric mean {geometric_mean(ratios):.2f}, largest {max(ratios):.2f}")


def time_svm(X: np.ndarray, y: np.ndarray, form: str) -> None:
    ours, theirs = SVC(), svm.SVC()
    own, peer = quickest([lambda: ours.fit(X, y), lambda: theirs.fit(X, y)], SVM_ROUNDS)
    same = np.mean(ours.predict(X) == theirs.predict(X))
    print(f"{form}\t{own:.3f}\t{peer:.3f}\t{own / peer:.3f}\t{same:.3%}\t{ours.gap_:.0e}")


def compare_svms(path: Path) -> None:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as text:
        X, y = load_svmlight_file(text)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    print("rows\tzerogap s\tscikit-learn s\tratio\tsame predictions\tgap")
    time_svm(X, y, "sparse")
    time_svm(X.toarray(), y, "dense")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["qp", "svm"])
    parser.add_argument("path", type=Path)
    arguments = parser.parse_args()
    (compare_qps if arguments.kind == "qp" else compare_svms)(arguments.path)
