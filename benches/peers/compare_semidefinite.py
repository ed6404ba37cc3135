"""Times generated semidefinite programs beside Clarabel, both from the same matrices, to 1e-8 and on one thread."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import clarabel
import numpy as np
import scipy.sparse as sp

import zerogap

ROUNDS = 3
AGREEMENT = 1e-6


class Program(NamedTuple):
    """Minimise ½xᵀPx + qᵀx with h − Gx zero in its first rows, and then a packed semidefinite matrix of each order."""

    P: sp.csc_array
    q: np.ndarray
    G: sp.csc_array
    h: np.ndarray
    zeros: int
    orders: list[int]


def packed(matrix: np.ndarray) -> np.ndarray:
    i, j = np.tril_indices(len(matrix))
    return matrix[i, j] * np.where(i == j, 1, math.sqrt(2))


def symmetric(order: int, rng: np.random.Generator) -> np.ndarray:
    half = rng.uniform(-0.5, 0.5, (order, order))
    return half + half.T


def with_unit_diagonal(order: int, curvature: float, costs: np.ndarray) -> Program:
    identity = sp.eye_array(len(costs), format="csr")
    G = sp.vstack([identity[np.flatnonzero(packed(np.eye(order)))], -identity], "csc")
    P = curvature * identity.tocsc()
    P.eliminate_zeros()
    return Program(P, costs, G, np.r_[np.ones(order), np.zeros(len(costs))], order, [order])


def nearest_correlation(order: int, rng: np.random.Generator) -> Program:
    return with_unit_diagonal(order, 1.0, -packed(symmetric(order, rng)))


def max_cut(order: int, rng: np.random.Generator) -> Program:
    edges = (symmetric(order, rng) > 0.3).astype(float)
    return with_unit_diagonal(order, 0.0, -packed(np.diag(edges.sum(axis=0)) - edges) / 4)


def many_blocks(count: int, rng: np.random.Generator) -> Program:
    """A chain of inequalities of order 4, each in six variables. The identity is feasible for it and for its dual."""
    windows = [np.column_stack([packed(symmetric(4, rng)) for _ in range(6)]) for _ in range(count)]
    columns, n = np.repeat(2 * np.arange(count), 10)[:, None] + np.arange(6), 2 * count + 4
    G = sp.csr_array((np.ravel(windows), columns.ravel(), 6 * np.arange(10 * count + 1))).tocsc()
    h = np.tile(packed(np.eye(4)), count)
    return Program(sp.csc_array((n, n)), -G.T @ h, G, h, 0, [4] * count)


def by_zerogap(program: Program) -> tuple[float, str]:
    cones = [("zero", program.zeros), *(("semidefinite", n * (n + 1) // 2) for n in program.orders)]
    result = zerogap.solve_conic(program.P, program.q, program.G, program.h, cones)
    return result.objective, result.status


def by_clarabel(program: Program) -> tuple[float, str]:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    cones = [clarabel.ZeroConeT(program.zeros), *map(clarabel.PSDTriangleConeT, program.orders)]
    found = clarabel.DefaultSolver(program.P, program.q, program.G, program.h, cones, settings).solve()
    return found.obj_val, str(found.status)


def quickest(solve: Callable[[], tuple[float, str]]) -> tuple[float, float, str]:
    def timed() -> tuple[float, float, str]:
        began, (objective, status) = time.process_time(), solve()
        return time.process_time() - began, objective, status

    return min(timed() for _ in range(ROUNDS))


if __name__ == "__main__":
    print("problem\tzerogap ms\tClarabel ms\tratio\tClarabel's status")
    for family, sizes in [(nearest_correlation, [10, 25, 50]), (max_cut, [10, 25, 50]), (many_blocks, [10, 100, 1000])]:
        for size in sizes:
            program = family(size, np.random.default_rng(size))
            ours, theirs = (quickest(partial(solve, program)) for solve in (by_zerogap, by_clarabel))
            if ours[2] != "optimal" or not math.isclose(ours[1], theirs[1], rel_tol=AGREEMENT):
                raise SystemExit(f"{family.__name__} {size}: the answers differ: {ours[1:]} and {theirs[1:]}")
            times = f"{1e3 * ours[0]:.1f}\t{1e3 * theirs[0]:.1f}\t{ours[0] / theirs[0]:.3f}"
            print(f"{family.__name__} {size}\t{times}\t{theirs[2]}")
