"""Times a solve with its gradient beside diffcp's, on the same generated cone programs and on one thread.

diffcp runs at its defaults. Each gradient in q and h is also held against central differences of refined solutions.
"""

import math
import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import NamedTuple

import diffcp
import numpy as np
import scipy.sparse as sp

import zerogap

ROUNDS = 5
STEP = 1e-7


class Program(NamedTuple):
    """Minimise qᵀx with h − Gx zero, nonnegative and in second-order cones, in that order."""

    q: np.ndarray
    G: sp.csc_matrix
    h: np.ndarray
    zeros: int
    signs: int
    cones: list[int]

    def solve(self, q: np.ndarray) -> zerogap.Result:
        cones = [("zero", self.zeros), ("nonnegative", self.signs), *(("second_order", size) for size in self.cones)]
        return zerogap.solve_conic(None, q, self.G, self.h, cones)


def linear(n: int, rng: np.random.Generator) -> Program:
    """A linear program around a planted vertex."""
    G, is_active = rng.normal(size=(2 * n, n)), np.arange(2 * n) < n
    h = G @ rng.normal(size=n) + ~is_active * (0.1 + rng.random(2 * n))
    return Program(-G.T @ (is_active * (0.1 + rng.random(2 * n))), sp.csc_matrix(G), h, 0, 2 * n, [])


def least_squares(n: int, rng: np.random.Generator) -> Program:
    """Minimise ‖Ax − b‖ over x ≥ 0."""
    G = sp.block_array([[-sp.eye_array(n), None], [None, -np.ones((1, 1))], [rng.normal(size=(2 * n, n)), None]])
    return Program(
        np.eye(n + 1)[n], sp.csc_matrix(G), np.r_[np.zeros(n + 1), rng.normal(size=2 * n)], 0, n, [2 * n + 1]
    )


def portfolio(n: int, rng: np.random.Generator) -> Program:
    """The best return within a limit on the risk of a factor model."""
    risk = sp.vstack([0.1 * rng.normal(size=(math.isqrt(n), n)), sp.diags_array(0.1 + 0.3 * rng.random(n))])
    G = sp.vstack([np.ones((1, n)), -sp.eye_array(n), np.zeros((1, n)), risk])
    h = np.r_[1, np.zeros(n), 0.8 / math.sqrt(n), np.zeros(risk.shape[0])]
    return Program(-0.1 * rng.random(n), sp.csc_matrix(G), h, 1, n, [1 + risk.shape[0]])


def by_zerogap(program: Program, dx: np.ndarray) -> tuple[object, np.ndarray, np.ndarray]:
    gradient = program.solve(program.q).vjp(dx)
    return gradient.G, gradient.h, gradient.q


def by_diffcp(program: Program, dx: np.ndarray) -> tuple[object, np.ndarray, np.ndarray]:
    cones = {"z": program.zeros, "l": program.signs, "q": program.cones}
    _, y, s, _, reverse = diffcp.solve_and_derivative(program.G, program.h, program.q, cones)
    return reverse(dx, np.zeros_like(y), np.zeros_like(s))


def compare(program: Program, rng: np.random.Generator) -> list[tuple[float, float]]:
    """Each solver's quickest time, and the error of its gradient along a random change of q and h."""
    dx, dq, dh = (rng.normal(size=len(like)) for like in (program.q, program.q, program.h))
    moved = (program._replace(h=program.h + step * dh).solve(program.q + step * dq) for step in (STEP, -STEP))
    after, before = (dx @ result.derivative().x for result in moved)
    expected = (after - before) / (2 * STEP)

    def run(solver: Callable[[Program, np.ndarray], tuple[object, np.ndarray, np.ndarray]]) -> tuple[float, float]:
        began, (_, in_h, in_q) = time.process_time(), solver(program, dx)
        return time.process_time() - began, abs((in_h @ dh + in_q @ dq) / expected - 1)

    rounds = [(run(by_zerogap), run(by_diffcp)) for _ in range(ROUNDS)]
    return [min(runs) for runs in zip(*rounds, strict=True)]


if __name__ == "__main__":
    ratios = []
    print("problem\tzerogap ms\tdiffcp ms\tratio\tzerogap's error\tdiffcp's error")
    for family, sizes in [(linear, [10, 50, 200]), (least_squares, [10, 50, 200]), (portfolio, [20, 200, 2000])]:
        for size in sizes:
            rng = np.random.default_rng(size)
            (ours, own_error), (theirs, error) = compare(family(size, rng), rng)
            ratios.append(ours / theirs)
            times = f"{1e3 * ours:.2f}\t{1e3 * theirs:.2f}\t{ratios[-1]:.2f}"
            print(f"{family.__name__} {size}\t{times}\t{own_error:.0e}\t{error:.0e}")
    print(f"time as a share of diffcp's: geometric mean {geometric_mean(ratios):.2f}")
