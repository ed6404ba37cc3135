"""Measures an answer to a QP in extended precision."""

import numpy as np

from qps import Qp

WIDE = np.longdouble
GUARD = 1e-3  # Beside the data alone, a residual may be 1,000 times the tolerance: a huge answer buys no more.
NOISE = 1e-9  # A proof may count its entries this far below its largest as zero.
ROUNDING = 1e-14  # Real files hold rows such as 0 <= -7e-18.


def peak(values: np.ndarray) -> float:
    """The largest entry, at least 0; infinite if any entry is NaN."""
    return float(np.nan_to_num(np.max(values, initial=0), nan=np.inf, posinf=np.inf))


def signed(duals: list[float], lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Drops any multiplier on an infinite side, which then shows up in stationarity."""
    return np.clip(np.array(duals, WIDE), np.where(np.isinf(lower), 0, -np.inf), np.where(np.isinf(upper), 0, np.inf))


def multipliers(qp: Qp, answer: dict) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row duals, bound duals, and each of them times the side on which it acts."""
    y = signed(answer["row_duals"], qp.row_lower, qp.row_upper)
    z = signed(answer["bound_duals"], qp.lower, qp.upper)
    duals = np.r_[y, z]
    sides = np.where(duals > 0, np.r_[qp.row_upper, qp.upper], np.r_[qp.row_lower, qp.lower])
    return y, z, duals * np.where(duals == 0, 0, sides)


def ratio(error: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """error / scale, where no error on no scale is zero."""
    return error / np.maximum(scale, np.finfo(float).tiny)


def feasibility(qp: Qp, x: np.ndarray) -> tuple[float, float]:
    """The worst relative violation of a row or a bound, and the worst absolute one."""
    A, lower, upper = qp.A.astype(WIDE), np.r_[qp.row_lower, qp.lower], np.r_[qp.row_upper, qp.upper]
    x = np.array(x, WIDE)
    values = np.r_[A @ x, x]
    nearest = np.clip(values, lower, upper)
    violation = abs(values - nearest)
    row_sizes = np.r_[abs(qp.A).max(axis=1).toarray().ravel(), np.ones(len(x))]
    beside_x = violation / (1 + np.r_[abs(A) @ abs(x), abs(x)])
    beside_data = GUARD * ratio(violation - ROUNDING, row_sizes + abs(nearest))
    return peak(np.r_[beside_x, beside_data]), peak(violation)


def optimality(qp: Qp, answer: dict) -> tuple[float, float, float]:
    """The objective, the worst relative KKT residual, and the worst absolute one."""
    P, A, x = qp.P.astype(WIDE), qp.A.astype(WIDE), np.array(answer["x"], WIDE)
    y, z, support = multipliers(qp, answer)
    Px, gradient_size = P @ x, abs(P) @ abs(x) + abs(qp.q)
    objective = x @ Px / 2 + qp.q @ x
    stationarity = abs(Px + qp.q + A.T @ y + z)
    gap = abs(x @ Px + qp.q @ x + support.sum())
    slackness = np.r_[gap, abs(support - np.r_[y, z] * np.r_[A @ x, x])]
    unit = min(1, peak(abs(np.r_[qp.P.data, qp.q])) or 1)
    relative_violation, violation = feasibility(qp, x)
    relative = np.r_[
        relative_violation,
        stationarity / (1 + gradient_size + abs(A).T @ abs(y) + abs(z)),
        slackness / max(1, abs(objective)),
        GUARD * stationarity / (unit + peak(gradient_size)),
        GUARD * slackness / (unit + abs(objective)),
    ]
    return float(objective + qp.constant), peak(relative), peak(np.r_[violation, stationarity, gap])


def proof_error(qp: Qp, answer: dict) -> float:
    """The error of an infeasibility proof or of a ray: as given or without its noise, whichever is better."""
    measure, keys = (
        (ray_error, ["ray"]) if answer["status"] == "unbounded" else (farkas_error, ["row_duals", "bound_duals"])
    )
    floor = NOISE * max(peak(np.abs(answer[key])) for key in keys)
    cleaned = {key: np.where(np.abs(answer[key]) < floor, 0, answer[key]) for key in keys}
    return min(measure(qp, answer), measure(qp, cleaned))


def farkas_error(qp: Qp, answer: dict) -> float:
    """How far the duals are from proving that no x is feasible."""
    y, z, support = multipliers(qp, answer)
    margin = -support.sum()
    if not margin > 1e-15 * abs(support).sum():
        return np.inf
    A = qp.A.astype(WIDE)
    return peak(ratio(abs(A.T @ y + z), np.minimum(margin, peak(abs(A).T @ abs(y) + abs(z)))))


def ray_error(qp: Qp, answer: dict) -> float:
    """How far `ray` is from a feasible direction along which the objective falls for ever."""
    ray = np.array(answer["ray"], WIDE)
    descent = -qp.q @ ray
    if not descent > 0:
        return np.inf
    values, sizes = np.r_[qp.A @ ray, ray], np.r_[abs(qp.A) @ abs(ray), abs(ray)]
    capped, floored = np.isfinite(np.r_[qp.row_upper, qp.upper]), np.isfinite(np.r_[qp.row_lower, qp.lower])
    errors = np.r_[abs(qp.P @ ray), values[capped], -values[floored]]
    return peak(ratio(errors, np.minimum(descent, np.r_[abs(qp.P) @ abs(ray), sizes[capped], sizes[floored]])))
