"""Scores against scikit-learn's, exported rates and reproductions, and intervals by the documented format."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from harness import assert_close, c_outputs, onnx_outputs, outputs, predict, random, run
from sklearn import metrics

ROWS = random(400, 3).round(1)  # so that some answers tie
QUICK = ["--hidden", "8", "--epochs", "5", "--device", "cpu"]


def train(targets, *flags):
    np.savetxt("train.csv", np.column_stack([ROWS, *targets]), delimiter=",")
    run("snnrun", "train", "model.snn", "--data", "train.csv", *QUICK, *flags)


@pytest.mark.parametrize("labels", [1, 2])
def test_each_target_has_the_scores_of_scikit_learn(labels):
    truth = (ROWS[:, :labels] + random(400, labels) > 1).T
    train(truth, "--target", f"4-{3 + labels}")
    scores = json.loads(run("snnrun", "eval", "--data", "train.csv", "--json").stdout)
    wanted = []
    for target, yes, answers in zip(scores["targets"], truth, outputs(ROWS)[:, -labels:].T, strict=True):
        wanted.append(metrics.average_precision_score(yes, answers))
        assert target["average_precision"] == pytest.approx(wanted[-1])
        assert target["auc"] == pytest.approx(metrics.roc_auc_score(yes, answers))
    assert scores["average_precision"] == pytest.approx(np.mean(wanted))


@pytest.mark.parametrize("counts", [True, False])
def test_rates_and_reproductions_are_exported(counts):
    if counts:
        train([np.exp(1 + ROWS[:, 0]).round()], "--loss", "poisson")
    else:
        train([], "--task", "reconstruct")
    run("snnc", "export", "model.snn", "-o", "m.onnx")
    want = outputs(ROWS)
    assert_close(want, onnx_outputs("m.onnx", ROWS)[0])
    assert_close(want, c_outputs(ROWS, want.shape[1]))


def test_the_documented_table_of_errors_gives_the_intervals():
    train([ROWS[:, 0] * np.exp(random(400) / 3)], "--holdout", "0.6")
    file = Path("model.snn").read_bytes()
    table = struct.unpack_from("<16d201fI", file, file.index(b"ERRS") + 32)
    knots, spreads, quantiles = table[:8], table[8:16], table[16:-1]
    answer, low, high = np.loadtxt(predict(ROWS, "--interval", "0.8").splitlines(), delimiter=",").T
    slope = max((spreads[-1] - spreads[0]) / (knots[-1] - knots[0]), 0)
    spread = np.interp(answer, knots, spreads) + slope * np.maximum(answer - knots[-1], 0)
    assert_close(np.column_stack([low, high]), answer[:, None] + np.outer(spread, quantiles[20::160]))
