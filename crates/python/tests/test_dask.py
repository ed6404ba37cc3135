"""The estimators on Dask beside those in memory, and the command on Parquet files."""

import json
import os
import pickle
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from zerogap import dask as spread
from zerogap import svm as whole

CUTS = (7, 0, 900, 1, 0, 1092)


def rows(classes, count=2000):
    """Sorted by their targets, so that some blocks have one class."""
    random = np.random.default_rng(0)
    X = random.normal(size=(count, 4))
    y = X @ [1, -2, 0, 0.5] + random.normal(size=count)
    X, y = X[np.argsort(y)], np.sort(y)
    return X, np.array(["pear", "fig", "plum"])[np.arange(count) ** 2 * classes // count**2] if classes else y


@pytest.mark.parametrize(
    ("name", "classes", "own"),
    [
        ("LinearSVC", 2, {"loss": "hinge"}),
        ("LinearSVC", 3, {"class_weight": "balanced"}),
        ("LinearSVC", 3, {"class_weight": {"fig": 0, "pear": 2}}),
        ("LinearSVC", 3, {"fit_intercept": False, "loss": "hinge"}),
        ("LinearSVR", 0, {}),
        ("LinearSVR", 0, {"loss": "squared_epsilon_insensitive", "epsilon": 0.5, "fit_intercept": False}),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_uneven_blocks_give_the_model_of_memory(name, classes, own, form):
    (X, y), weights = rows(classes), np.arange(2000) % 3
    blocks = da.from_array(X, (CUTS, 4)).map_blocks(form)
    model = getattr(spread, name)(**own).fit(blocks, da.from_array(y, 300), weights)
    peer = getattr(whole, name)(**own).fit(X, y, weights)
    assert model.gap_ <= 1e-8 and model.get_params() == peer.get_params()
    assert_allclose(model.primal_value_, peer.primal_value_, rtol=1e-8)
    assert model.score(blocks, y, weights) == pytest.approx(peer.score(X, y, weights))
    if classes:
        assert_array_equal(model.predict(blocks).compute(), peer.predict(X))
        assert_allclose(model.decision_function(blocks).compute(), peer.decision_function(X), atol=1e-3)
    else:
        assert_allclose(pickle.loads(pickle.dumps(model)).predict(blocks).compute(), peer.predict(X), atol=1e-3)


@pytest.mark.parametrize("compression", ["snappy", "zstd", "gzip"])
def test_parquet_files_give_one_model_through_dask_and_the_command(compression, tmp_path, command):
    X, y = rows(2, 50_000)
    table = pd.DataFrame(X.astype(np.float32), columns=list("abcd")).assign(kind=y)
    dd.from_pandas(table, 3).to_parquet(tmp_path / "rows", compression=compression, row_group_size=7000)
    frame = dd.read_parquet(tmp_path / "rows")
    model = spread.LinearSVC(loss="hinge").fit(frame[list("abcd")], frame["kind"])
    assert list(model.feature_names_in_) == list("abcd")
    for limit in "40MB", "1GB":
        answer = json.loads(command("train", "rows", "--label", "kind", "--memory-limit", limit, "--json"))
        assert ("passes" in answer) == (limit == "40MB")
        assert answer["objective"] == pytest.approx(model.primal_value_[0], rel=1e-8)
    model.save(tmp_path / "model")
    accuracy = json.loads(command("predict", "model", "rows", "--json"))["accuracy"]
    assert accuracy == np.mean(model.predict(frame[list("abcd")]).compute() == y)


def test_mistakes_are_named():
    X, y = rows(2)
    X[910, 1] = np.nan
    blocks, calls = da.from_array(X, (CUTS, 2)), iter(range(1000))
    for own, data, cause in [
        ({}, (blocks, y), "block 5: Input X contains NaN"),
        ({}, (blocks, y[1:]), "y has 1999 entries"),
        ({}, (blocks, X[:, 0]), "continuous"),
        ({}, (blocks[:7], y[:7]), "two classes"),
        ({"penalty": "l1"}, (blocks, y), "in passes"),
        ({}, (blocks[1000:].map_blocks(lambda X: X + next(calls)), y[1000:]), "changed"),
    ]:
        with pytest.raises(ValueError, match=cause):
            spread.LinearSVC(**own).fit(*data)


def test_frames_are_lined_up_or_refused():
    X, y = rows(2)
    table = pd.DataFrame(X, columns=list("abcd"))
    frame, expected = dd.from_pandas(table, 3), whole.LinearSVC().fit(X, y)
    for data in (frame, y), (X, dd.from_pandas(pd.Series(y), 4)), (frame, dd.from_pandas(pd.Series(y), chunksize=900)):
        assert_allclose(spread.LinearSVC().fit(*data, 1.0).primal_value_, expected.primal_value_, rtol=1e-8)
    model = spread.LinearSVC().fit(frame, y)
    assert_array_equal(frame.assign(kind=model.predict(frame)).compute()["kind"], expected.predict(X))
    with pytest.raises(ValueError, match="different indexes"):
        model.fit(frame, dd.from_pandas(pd.Series(y), 3).map_partitions(lambda part: part[::-1]))


def test_columns_of_parquet_that_would_be_lost_are_refused(tmp_path, command):
    table = pd.DataFrame({"a": [1.0, 2, 3, 4], "region": list("nsns"), "y": [0, 0, 1, 1]})
    table.to_parquet(tmp_path / "rows", partition_cols=["region"])
    table.assign(y=2**53 + table["y"]).to_parquet(tmp_path / "long.parquet")
    for data, cause in ("rows", "only in the names of folders"), ("long.parquet", "more digits than a double"):
        with pytest.raises(AssertionError, match=cause):
            command("train", data, "--label", "y")
    assert "4 rows, 1 features" in command("train", "rows", "--label", "y", "--ignore", "region")


def test_a_fit_that_runs_out_of_passes_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert spread.LinearSVC(max_iter=2).fit(*rows(2)).n_iter_ == 2


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_worker_that_is_killed_costs_only_its_blocks(tmp_path):
    (X, y), log = rows(2, 40_000), tmp_path / "log"

    def read(block, block_id):
        with log.open("a") as calls:
            calls.write("." * (block_id == (3, 0)))
        if block_id == (3, 0) and log.read_text() == "...":
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    blocks = da.from_array(X, (5000, 4)).map_blocks(read, meta=X[:0])
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        model = spread.LinearSVC(loss="hinge").fit(blocks, y)
    assert len(log.read_text()) > model.n_iter_ > 3 and model.gap_ <= 1e-8
    assert_allclose(model.primal_value_, whole.LinearSVC(loss="hinge").fit(X, y).primal_value_, rtol=1e-8)
