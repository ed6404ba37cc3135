"""What the estimators add, and how they fit among other tools."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file, load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from zerogap.svm import SVC, SVR, LinearSVC, NuSVC, OneClassSVM, load

THREE = [[10, 10], [11, 10], [10, 10.5]], [-1, 1, 1]
X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize(
    ("model", "w", "b", "objective"),
    [
        (SVC(kernel="linear", C=np.inf), [2, 4], -61, 10),
        (LinearSVC(C=np.inf), [2, 4], -61, 10),
        (SVC(kernel="linear"), [0.2, 0.4], -5.2, 1.9),
        (LinearSVC(loss="hinge"), [0.2, 0.4], -5.2, 1.9),
    ],
)
def test_the_bias_is_not_penalised(model, w, b, objective):
    model.fit(*THREE)
    found = [*model.coef_[0], *model.intercept_, *model.primal_value_, *model.dual_value_]
    assert_allclose(found, [*w, b, objective, objective], rtol=1e-7)


def test_a_hard_margin_that_does_not_exist_leaves_no_model():
    model = SVC(kernel="linear", C=np.inf).fit(*THREE)
    with pytest.raises(ValueError, match="separ"):
        model.fit([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])
    with pytest.raises(NotFittedError):
        model.predict([[0, 0]])


@pytest.mark.parametrize("model", [SVC(max_iter=1), SVR(max_iter=1), LinearSVC(max_iter=1), SVC(tol=1e-18)])
def test_a_fit_without_a_certificate_warns(model):
    with pytest.warns(ConvergenceWarning, match="max_iter was reached" if model.max_iter == 1 else "gap"):
        model.fit(X, Y)
    assert model.gap_ > model.tol and model.predict(X).shape == Y.shape
    assert pickle.loads(pickle.dumps(model)).gap_ == model.gap_


def test_a_nu_that_the_classes_do_not_allow_is_lowered_with_a_warning():
    with pytest.warns(UserWarning, match="nu=0.5 is infeasible.*using 0.33"):
        model = NuSVC().fit(X[40:], Y[40:])
    assert model.nu_ == pytest.approx(0.33) and model.gap_ <= 1e-8
    assert_allclose(model.dual_coef_, NuSVC(nu=0.33).fit(X[40:], Y[40:]).dual_coef_, rtol=1e-6)


def test_class_weights_multiply_the_c_that_nu_stands_for():
    rows, y, weights = X[50:], Y[50:], {1: 5.0}
    c = NuSVC().fit(rows, y).dual_coef_.max()
    expected = SVC(C=c, class_weight=weights).fit(rows, y).decision_function(rows)
    assert_allclose(NuSVC(class_weight=weights).fit(rows, y).decision_function(rows), expected, atol=1e-6)


def test_class_weights_near_one_leave_each_pair_its_own_nu(tmp_path):
    plain, weighted = (NuSVC(nu=0.3, class_weight=weights).fit(X, Y) for weights in (None, {0: 1 + 1e-9}))
    assert_allclose(weighted.decision_function(X), plain.decision_function(X), atol=1e-5)
    weighted.save(tmp_path / "model.json")
    assert np.array_equal(load(tmp_path / "model.json").predict(X), plain.predict(X))


def test_max_iter_limits_each_machine():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = SVC(max_iter=2, probability=True).fit(X, Y)
    assert model.n_iter_.all() and model.score(X, Y) > 0.8 and model.predict_proba(X).shape == (150, 3)


def test_a_kernel_matrix_may_be_symmetric_only_to_rounding():
    K = rbf_kernel(X) + 1e-12 * np.tri(len(X), k=-1) + 1e-9 * np.eye(len(X))
    assert SVC(kernel="precomputed").fit(K, Y).score(K, Y) > 0.95
    with pytest.raises(ValueError, match="not symmetric"):
        SVC(kernel="precomputed").fit(K + 1e-3 * np.tri(len(X), k=-1), Y)


def test_a_file_has_the_model_that_predicts(tmp_path):
    model, path = LinearSVC().fit(X, Y == 2), tmp_path / "model.json"
    model.sparsify().save(path)
    assert np.array_equal(load(path).predict(X), model.predict(X))
    model.intercept_ += 1
    with pytest.raises(ValueError, match="has been changed"):
        model.save(path)
    with pytest.raises(FileNotFoundError, match="absent.json"):
        load(tmp_path / "absent.json")


def test_rounding_makes_no_outlier_of_a_row_on_the_boundary():
    for seed in range(10):
        rows = np.random.default_rng(seed).random((15, 30))
        model = OneClassSVM().fit(rows)
        assert_array_equal(np.flatnonzero(model.predict(rows) < 0), model.support_[model.dual_coef_[0] == 1])


def test_the_default_limit_of_linear_svc_suits_wide_sparse_rows():
    random = np.random.default_rng(0)
    rows = sp.random_array((1500, 4000), density=0.004, rng=random)
    model = LinearSVC(loss="hinge").fit(rows, random.integers(3, size=1500))
    assert model.gap_ <= 1e-8 and 1 <= model.n_iter_ < model.max_iter


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(C=0), "C must be above 0"),
        (SVC(C="big"), "C must be a number"),
        (SVC(C=None), "C must have a value"),
        (SVC(kernel="sigmoid"), "not positive semidefinite"),
        (SVC(kernel="cubic"), "kernel must be"),
        (SVC(kernel="precomputed"), "expected 150"),
        (SVC(kernel=lambda a, b: -a @ b.T), "not positive semidefinite"),
        (SVC(gamma="best"), "gamma must be"),
        (SVC(gamma=-1.0), "gamma must be"),
        (SVC(kernel="poly", degree=2.5), "degree must be"),
        (SVC(tol=0), "tol must be"),
        (SVC(cache_size=np.nan), "cache_size must be"),
        (SVC(max_iter=-2), "max_iter must be"),
        (SVC(class_weight={0: -1}), "class_weight must be"),
        (SVC(class_weight="even"), "class_weight must be"),
        (NuSVC(nu=2), "nu must be"),
        (SVR(epsilon=-1), "epsilon must be"),
        (LinearSVC(multi_class="crammer_singer"), "multi_class must be 'ovr'"),
    ],
)
def test_a_bad_parameter_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


def test_precomputed_and_callable_kernels():
    expected = cross_val_score(SVC(gamma=0.25), X, Y)
    assert_array_equal(cross_val_score(SVC(kernel="precomputed"), rbf_kernel(X), Y), expected)
    assert_array_equal(cross_val_score(SVC(kernel=rbf_kernel), X, Y), expected)
    words = ["ab", "abc", "xy", "xyz"]
    model = SVC(kernel=lambda a, b: np.array([[len(set(u) & set(v)) for v in b] for u in a])).fit(words, [0, 0, 1, 1])
    assert_array_equal(model.predict(["cab", "zy"]), [0, 1])


def test_a_search_over_a_pipeline():
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1e-3, 1, np.inf]}, error_score="raise")
    assert search.fit(X, Y).best_score_ > 0.95 and search.best_estimator_[-1].gap_ <= 1e-8


def test_a_class_with_no_weight_is_absent():
    model, without = SVC(class_weight="balanced").fit(X, Y, Y != 1), SVC().fit(X[Y != 1], Y[Y != 1])
    assert_array_equal(model.classes_, [0, 2])
    assert_allclose(model.decision_function(X), without.decision_function(X), atol=1e-7)


def test_many_rows_are_predicted_in_pieces():
    model = SVC(probability=True).fit(X, Y)
    assert_allclose(model.predict_proba(np.tile(X, (30, 1))), np.tile(model.predict_proba(X), (30, 1)), atol=1e-9)


def test_classes_that_no_double_tells_apart(tmp_path):
    y = np.array([9, 2**60, 2**60 + 1])[Y]
    model = SVC().fit(X, y)
    assert_array_equal(model.predict(X), y[50 * SVC().fit(X, Y).predict(X)])
    with pytest.raises(ValueError, match="cannot be saved"):
        model.save(tmp_path / "model.json")


@pytest.mark.parametrize("model", [SVC(), SVC(kernel="linear"), LinearSVC(), SVR(), OneClassSVM(nu=0.2)])
def test_a_model_goes_to_the_command(model, command, tmp_path):
    dump_svmlight_file(X + 0.01, Y, str(tmp_path / "rows.txt"), zero_based=False)
    model = clone(model).fit(X, Y)
    model.save(tmp_path / "model.json")
    expected, loaded = model.predict(X + 0.01), load(tmp_path / "model.json")
    assert_allclose(
        json.loads(command("predict", "model.json", "rows.txt", "--json"))["predictions"], expected, atol=1e-9
    )
    assert_allclose(loaded.predict(X + 0.01), expected, atol=1e-9)
    if hasattr(model, "decision_function"):
        assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-9)
    assert loaded.gap_ == model.gap_


def test_a_table_goes_both_ways(command, tmp_path):
    table = pd.DataFrame(X, columns=list("abcd")).assign(kind=np.array(["oak", "ash", "elm"])[Y])
    table.iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    model = SVC().fit(table[list("abcd")], table["kind"])
    model.save(tmp_path / "model.json")
    answer = json.loads(command("predict", "model.json", "rows.csv", "--json"))
    assert answer["predictions"] == list(model.predict(table[list("abcd")])) and answer["correct"] > 140

    table = table.assign(soil=np.where(X[:, 0] > 6, "clay", "sand")).mask(
        np.eye(150, 6, dtype=bool) & (np.arange(6) != 4)
    )
    table.to_csv(tmp_path / "rows.csv", index=False)
    command("train", "rows.csv", "--label", "kind", "--kernel", "rbf", "--scale", "standard", "-o", "model.json")
    expected = json.loads(command("predict", "model.json", "rows.csv", "--json"))["predictions"]
    loaded = pickle.loads(pickle.dumps(load(tmp_path / "model.json")))
    for rows in table.iloc[:, ::-1], table.convert_dtypes(), table.drop(columns="kind").to_numpy():
        assert list(loaded.predict(rows)) == expected
    assert loaded.score(table, table["kind"]) > 0.9
    with pytest.raises(ValueError, match="lacks the columns .'soil'"):
        loaded.predict(table[list("abcd")])


def test_files_that_are_missing_or_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "model.json")
    SVC().fit(X, Y).save(tmp_path / "model.json")
    (tmp_path / "model.json").write_text((tmp_path / "model.json").read_text()[:-99])
    with pytest.raises(ValueError):
        load(tmp_path / "model.json")
