"""An SVM's primal beside its dual, from Python: `python examples/primal_vs_dual.py`.

The same soft margin is solved as a QP over the plane, as a QP over the multipliers, through CVXPY and as an estimator.
It needs `pip install ".[cvxpy,svm]"`. The data are the Wisconsin breast cancer rows, as scikit-learn ships them.
"""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import zerogap
from zerogap.cvxpy import Zerogap
from zerogap.svm import SVC

C = 1.0


def main() -> None:
    X, classes = load_breast_cancer(return_X_y=True)
    X, y = scale(X), 2.0 * classes - 1
    (rows, features), signed = X.shape, y[:, None] * X

    # Over (w, b, ξ): minimise ½‖w‖² + CΣξ, with yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0.
    primal = zerogap.solve_qp(
        P=sp.diags_array(np.r_[np.ones(features), np.zeros(1 + rows)]),
        q=np.r_[np.zeros(features + 1), np.full(rows, C)],
        G=-sp.hstack([signed, y[:, None], sp.eye_array(rows)]),
        h=-1,
        lb=np.r_[np.full(features + 1, -np.inf), np.zeros(rows)],
    )
    # Over α: maximise Σα − ½‖Σαᵢyᵢxᵢ‖², with Σαᵢyᵢ = 0 and 0 ≤ α ≤ C.
    dual = zerogap.solve_qp(signed @ signed.T, -np.ones(rows), A=y, b=0, lb=0, ub=C)

    w, b, slack = cp.Variable(features), cp.Variable(), cp.Variable(rows, nonneg=True)
    modelled = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(slack)), [signed @ w + y * b >= 1 - slack])
    modelled.solve(solver=Zerogap())
    model = SVC(kernel="linear", C=C).fit(X, y)

    values = {"primal": primal.objective, "dual": -dual.objective, "CVXPY": modelled.value}
    for name, value in (values | {"SVC": model.primal_value_[0]}).items():
        print(f"{name:<8}{value:.9f}")
        np.testing.assert_allclose(value, model.dual_value_[0], rtol=1e-7)

    # Each problem's multipliers are the other's variables.
    assert primal.z is not None and dual.x is not None and dual.y is not None
    print(f"\nthe primal's multipliers differ from α by {abs(primal.z - dual.x).max():.0e}")
    print(f"the dual's multiplier is {dual.y[0]:.6f}, and b is {model.intercept_[0]:.6f}")
    print(f"\n{primal.certificate}")


if __name__ == "__main__":
    main()
