"""Problems that several tests share."""

import numpy as np
import scipy.sparse as sp


def small():
    """Whole numbers, so that every type holds them. The optimum is 4.5 at (1, 1, 0), with G, A and lb all at work."""
    return {
        "P": np.array([[2.0, 1, 0], [1, 2, 0], [0, 0, 1]]),
        "q": np.array([-1.0, 2.5, 7]),
        "G": np.array([[1.0, 0, 0], [0, 1, 2]]),
        "h": np.array([1.0, 9]),
        "A": np.array([[1.0, 1, 1]]),
        "b": np.array([2.0]),
        "lb": np.zeros(3),
        "ub": np.full(3, np.inf),
    }


def planted(seed, n=12, m=18):
    """A feasible QP with one optimum."""
    random = np.random.default_rng(seed)
    F, G, A, x = random.normal(size=(n, n)), random.normal(size=(m, n)), random.normal(size=(2, n)), random.random(n)
    sides = {"h": G @ x + random.random(m), "b": A @ x, "lb": x - 1, "ub": x + 1}
    return {"P": F.T @ np.diag(random.random(n) + 1) @ F, "q": 9 * random.normal(size=n), "G": G, "A": A, **sides}


def slow():
    """A linear program whose factor is dense, so that it takes far longer than any test waits."""
    random = np.random.default_rng(0)
    n, rows = 12_000, np.repeat(np.arange(24_000), 4)
    G = sp.csc_array((random.normal(size=len(rows)), (rows, random.integers(n, size=len(rows)))))
    return {"P": None, "q": random.normal(size=n), "G": G, "h": np.ones(G.shape[0]), "lb": -1, "ub": 1}


def stationarity(problem, result):
    """The Lagrangian's gradient, by the signs in the manual."""
    terms = [problem["q"], result.z_box]
    for name, vector in [("P", result.x), ("G", result.z), ("A", result.y)]:
        if problem.get(name) is not None:
            terms.append(np.transpose(problem[name]) @ vector)
    return np.sum(terms, axis=0)
