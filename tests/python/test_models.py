"""Fitting, and what a fitted model does."""

import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

import snn


@pytest.fixture
def model(homes):
    return snn.Regressor(members=2, epochs=30).fit(homes.drop(columns="rent"), homes.rent)


def test_snnrun_answers_as_python_does(model, homes, run):
    model.save(Path("model.snn"))
    homes.to_csv("homes.csv", index=False)
    printed = pd.read_csv(io.StringIO(run("snnrun", "predict", "--data", "homes.csv", "--interval", 0.8)))
    assert list(printed) == ["rent", "low", "high"]
    assert_allclose(printed.T, [model.predict(homes), *model.predict_interval(homes, 0.8)], rtol=1e-6)
    assert (printed.low < homes.rent).mean() == pytest.approx(0.9, abs=0.07)


def test_snnrun_trains_a_model_further(model, homes, run):
    model.save("model.snn")
    homes.to_csv("homes.csv", index=False)
    run("snnrun", "train", "model.snn", "--data", "homes.csv", "--epochs", 32, "-q")
    assert snn.load("model.snn").score(homes, homes.rent) > 0.95


def test_the_score_is_that_of_scikit_learn(homes):
    targets, weights = homes[["rent", "noise"]], homes.area
    model = snn.Regressor(members=1, epochs=5).fit(homes[["area"]], targets)
    assert model.score(homes, targets, weights) == pytest.approx(
        r2_score(targets, model.predict(homes), sample_weight=weights)
    )


def test_importances_follow_the_features_into_a_pickle(homes):
    inputs = homes.drop(columns="rent").assign(empty=np.nan)[["noise", "empty", "area", "district"]]
    model = pickle.loads(pickle.dumps(snn.Regressor(members=2).fit(inputs, homes.rent)))
    # Shuffling a term adds twice its variance: those of area and district are 83,333 and 20,000.
    assert_allclose(model.feature_importances_, [0, 0, 1.6, 0.39], atol=0.15)
    assert model.feature_importances_[1] == 0


def test_a_loaded_model_is_explained_by_rows_that_it_is_given(model, homes):
    model.save("model.snn")
    loaded = snn.load("model.snn")
    assert not hasattr(loaded, "feature_importances_")
    assert_allclose(loaded.explain(homes), [1.6, 0.39, 0], atol=0.15)
    assert_array_equal(
        loaded.explain(homes.drop(columns="rent"), homes.rent.to_numpy()), loaded.explain(homes)
    )


def test_weights_decide_between_rows_that_disagree():
    X, y = np.tile([[0.5], [1.5]], (100, 1)), np.repeat([0.0, 10.0], 100)
    model = snn.Regressor(hidden="none", holdout=0).fit(X, y, sample_weight=np.repeat([1, 4], 100))
    assert_allclose(model.predict(X[:2]), 8, atol=0.3)


def test_validation_rows_give_the_scores_of_the_history(homes):
    rent = homes.pop("rent")
    model = snn.Regressor(hidden=[16, 8], epochs=4, patience=0)
    model.fit(homes[:300], rent[:300], valid=(homes[300:], rent[300:]))
    assert [record["epoch"] for record in model.history_] == [1, 2, 3, 4]
    assert model.history_[-1]["valid_r2"] == pytest.approx(model.score(homes[300:], rent[300:]), abs=1e-4)


def test_a_network_is_given_as_text_or_as_a_file(homes, run):
    net = "input auto\ndense 5 tanh\ndense auto softmax\nepochs 3"
    Path("my.net").write_text(net)
    model = snn.Classifier(net=net, epochs=2).fit(homes, "district")
    model.save("model.snn")
    assert "dense 5 tanh" in run("snnc", "inspect", "model.snn")
    assert len(model.history_) == 2
    from_file = snn.Classifier(net="my.net", epochs=2).fit(homes, "district")
    assert_array_equal(from_file.predict_proba(homes), model.predict_proba(homes))


@pytest.mark.parametrize("name", ["model.onnx", "model.safetensors"])
def test_an_export_is_imported_again(name, homes):
    X = homes[["area", "noise"]].to_numpy()
    model = snn.Classifier(hidden=8, scale="standard", epochs=5).fit(X, homes.district)
    model.save(name)
    assert not Path(name).read_bytes().startswith(b"\x89SNN")
    imported = snn.load(name)
    assert list(imported.classes_) == ["centre", "harbour", "north"]
    assert_allclose(imported.predict_proba(X), model.predict_proba(X), atol=1e-5)


def test_smaller_weights_make_a_smaller_file(model, homes):
    model.save("full.snn", weights="fp32")
    model.save("half.snn", weights="fp16")
    assert Path("half.snn").stat().st_size < 0.6 * Path("full.snn").stat().st_size
    assert_allclose(snn.load("half.snn").predict(homes), model.predict(homes), atol=5)


def test_an_export_to_c_has_its_header(model):
    model.save("rent.c")
    assert "rent_predict" in Path("rent.h").read_text()


def test_an_export_without_floats_says_what_it_loses(homes):
    model = snn.Regressor(hidden=16, lr=0.01).fit(homes, "rent")
    loss = model.export_c("rent.c", homes, integer=True)
    assert "rent_predict_int" in Path("rent.h").read_text()
    assert loss["rmse"] == pytest.approx(np.sqrt(np.mean((model.predict(homes) - homes.rent) ** 2)), rel=1e-4)
    assert loss["exported_rmse"] == pytest.approx(loss["rmse"], rel=0.1)


@pytest.mark.parametrize(
    ("settings", "error", "sentence"),
    [
        ({"epoch": 3}, ValueError, 'did you mean "epochs"'),
        ({"random_state": 0}, ValueError, 'snn calls it "seed"'),
        ({"lr": -1}, ValueError, "--lr"),
        ({"drop": ["size"]}, ValueError, '"size", which is no column'),
        ({"net": "input auto\nconv 3"}, ValueError, "line 2"),
        ({"net": "absent.net"}, OSError, "absent.net"),
        ({"optimizer": "sgd", "lr": 1e9}, snn.Error, "diverged"),
    ],
)
def test_a_failure_has_its_sentence_and_leaves_the_model(settings, error, sentence, model, homes):
    before = model.predict(homes)
    with pytest.raises(error, match=sentence) as caught:
        model.set_params(**settings).fit(homes, "rent")
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), snn.Error)
    assert_array_equal(model.predict(homes), before)


def test_a_model_without_weights_gives_no_answers(run, caplog):
    Path("model.net").write_text("input auto\ndense auto")
    run("snnc", "compile", "model.net", "-q")
    with pytest.raises(snn.InputError, match="no weights"):
        snn.load("model.snn").predict([[1.0]])
    assert "untrained" in caplog.text


def test_a_damaged_file_is_refused(model):
    model.save("model.snn")
    os.truncate("model.snn", 1000)
    with pytest.raises(snn.InputError, match="cut short"):
        snn.load("model.snn")


def test_the_bar_is_drawn_only_for_someone_to_see(homes, capfd):
    snn.Classifier(members=2, epochs=3).fit(homes, "district")
    assert capfd.readouterr() == ("", "")
    snn.Classifier(members=2, epochs=3, verbose=True).fit(homes, "district")
    last = capfd.readouterr().err.split("\r")[-1]
    assert last.startswith("epoch 3/3")
    assert "100%" in last
    assert "validation accuracy" in last


def test_ctrl_c_ends_a_fit_and_its_threads(homes, monkeypatch):
    def interrupt(_):
        monkeypatch.undo()
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts without
    model = snn.Regressor(epochs=10**6, patience=0, verbose=True)
    monkeypatch.setattr(
        sys, "stderr", type("Interrupting", (io.StringIO,), {"write": staticmethod(interrupt)})()
    )
    with pytest.raises(KeyboardInterrupt):
        model.fit(homes, "rent")
    for worker in [thread for thread in threading.enumerate() if thread.name == "snn"]:
        worker.join(60)
        assert not worker.is_alive()
    assert not hasattr(model, "n_features_in_")


def test_threads_and_forks_share_a_model(homes):
    X = np.tile(homes[["area", "noise"]].to_numpy(), (50, 1))
    model = snn.Regressor(members=2, epochs=1, threads=2).fit(X[:400], homes.rent)
    wanted = model.predict(X)
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(np.concatenate(list(pool.map(model.predict, np.split(X, 400)))), wanted, rtol=1e-5)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(model.predict(X), wanted)
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_only_numpy_is_imported():
    script = """if True:
        import sys, snn
        snn.Classifier(members=1).fit({"x": ["a", "b"] * 5}, [0, 1] * 5).predict({"x": ["a"]})
        assert not {"pandas", "pyarrow", "sklearn", "scipy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
