"""The estimators beside scikit-learn's own."""

import inspect
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm as theirs
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import check_estimator

from zerogap import svm as ours

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]
KERNELS = [{"kernel": "linear"}, {}, {"kernel": "poly", "degree": 2, "coef0": 1.0, "gamma": "auto"}]


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def blobs(classes):
    X, y = make_blobs(80, 3, centers=classes, cluster_std=4, random_state=3)
    return X / 5 + 2, np.array([7, -2, 30, 4])[y]


@pytest.mark.filterwarnings("ignore:nu=0.5 is infeasible")
@pytest.mark.parametrize("name", NAMES)
def test_check_estimator(name):
    results = check_estimator(getattr(ours, name)(), on_fail=None, on_skip=None)
    outcomes = {result["check_name"]: result for result in results if result["status"] != "passed"}
    # scikit-learn skips that one by itself unless SciPy was started for the array API.
    assert {check: result["exception"] for check, result in outcomes.items() if "array_api" not in check} == {}
    ran = {result["check_name"] for result in results}
    assert {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")} <= ran


@pytest.mark.parametrize("name", NAMES)
def test_parameters_defaults_methods_and_attributes(name):
    def parameters(module):
        return [(p.name, p.kind, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]

    def public(module):
        model = getattr(module, name)().fit(*blobs(3))
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            members = {member for member in dir(model) if member[0] != "_" and hasattr(model, member)}
        return {member for member in members if member.endswith("_") or callable(getattr(model, member))}

    assert parameters(ours) == parameters(theirs)
    assert public(ours) ^ public(theirs) == {
        "gap_",
        "primal_value_",
        "dual_value_",
        "save",
        *["nu_"] * (name == "NuSVC"),
    }


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("name", "classes", "own"),
    [
        ("SVC", 2, {}),
        ("SVC", 4, {"class_weight": "balanced"}),
        ("SVC", 4, {"decision_function_shape": "ovo", "class_weight": {7: 3.0}}),
        ("NuSVC", 2, {"nu": 0.71}),
        ("NuSVC", 3, {"nu": 0.71, "break_ties": True}),
        ("SVR", 3, {"epsilon": 0.5}),
        ("NuSVR", 3, {"C": 2.0, "nu": 0.47}),
        ("OneClassSVM", 2, {"nu": 0.33}),
    ],
)
def test_fitted_values_and_signs(name, classes, own, kernel, form):
    X, y = blobs(classes)
    X, y, new = form(X), y + X[:, 0] if "SVR" in name else y, form(X + 0.1)
    model, peer = (
        getattr(ours, name)(**own, **kernel).fit(X, y),
        getattr(theirs, name)(**own, **kernel, tol=1e-9).fit(X, y),
    )
    assert model.gap_ <= 1e-8 and model.fit_status_ == 0 and model.shape_fit_ == peer.shape_fit_
    for attribute in "support_ support_vectors_ n_support_ dual_coef_ intercept_ coef_ offset_ class_weight_".split():
        if hasattr(peer, attribute):
            found, expected = getattr(model, attribute), getattr(peer, attribute)
            assert (type(found), found.shape, found.dtype) == (type(expected), expected.shape, expected.dtype), (
                attribute
            )
            # LIBSVM keeps its kernel in single precision.
            assert_allclose(dense(found), dense(expected), rtol=2e-3, atol=5e-3, err_msg=attribute)
    assert np.shape(model.n_iter_) == np.shape(peer.n_iter_)
    for method in "predict", "decision_function", "score_samples":
        if hasattr(peer, method):
            assert_allclose(getattr(model, method)(new), getattr(peer, method)(new), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("own", [{}, {"loss": "hinge"}, {"penalty": "l1"}, {"class_weight": "balanced"}])
def test_linear_svc_without_an_intercept_is_the_same_problem(own, classes):
    X, y = blobs(classes)
    X -= X.mean(axis=0)
    model = ours.LinearSVC(**own, fit_intercept=False).fit(sp.csr_array(X) if own else X, y)
    peer = theirs.LinearSVC(**own, fit_intercept=False, tol=1e-8, max_iter=10**6, random_state=0).fit(X, y)
    assert_allclose(model.coef_, peer.coef_, atol=1e-4)
    assert model.intercept_ == peer.intercept_ and model.gap_ <= 1e-8


@pytest.mark.parametrize("classes", [2, 4])
def test_linear_svc_is_the_limit_of_a_free_intercept(classes):
    X, y = blobs(classes)
    model, peer = ours.LinearSVC().fit(X, y), theirs.LinearSVC(intercept_scaling=1e3, tol=1e-12).fit(X, y)
    assert_allclose(model.coef_, peer.coef_, atol=1e-3)
    assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-3)
    assert_array_equal(model.sparsify().predict(X), peer.predict(X))


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_linear_svr_without_an_intercept_is_the_same_problem(loss):
    X, y = blobs(4)
    own = {"loss": loss, "epsilon": 0.5, "fit_intercept": False}
    peer = theirs.LinearSVR(**own, tol=1e-9, max_iter=10**6, random_state=0).fit(X, y)
    assert_allclose(ours.LinearSVR(**own).fit(X, y).predict(X), peer.predict(X), atol=1e-3)


def test_probabilities_have_the_signs_of_libsvm():
    X, y = blobs(2)
    model = ours.SVC(probability=True, random_state=0).fit(X, y)
    values = model.decision_function(X)
    assert_allclose(model.predict_proba(X)[:, 0], 1 / (1 + np.exp(-model.probA_ * values + model.probB_)), atol=1e-6)
    assert model.probA_ < 0 and not hasattr(ours.SVC(), "predict_proba")
    assert_array_equal(model.predict(X), ours.SVC().fit(X, y).predict(X))
