"""The estimators in scikit-learn."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import snn

EXCUSED = {
    "check_sample_weight_equivalence_on_dense_data": "a weight scales a gradient, and repeating a row "
    "changes the batches, so the two train alike only on average",
}


@parametrize_with_checks(
    [snn.Classifier(members=2, epochs=20), snn.Regressor(members=2, epochs=20)],
    expected_failed_checks=lambda _: EXCUSED,
    xfail_strict=True,
)
def test_the_checks_of_scikit_learn_pass(estimator, check):
    check(estimator)


def test_cross_validation_takes_frames_in_two_processes(homes):
    rent = homes.pop("rent")
    assert cross_val_score(snn.Regressor(members=2), homes, rent, cv=2, n_jobs=2).min() > 0.95
    dear = np.where(rent > 800, "dear", "cheap")
    assert (
        cross_val_score(snn.Classifier(members=2), homes, dear, cv=2, scoring="roc_auc", n_jobs=2).min()
        > 0.95
    )


def test_a_search_finds_the_rate_that_learns():
    pipeline = make_pipeline(StandardScaler(), snn.Classifier(hidden=16))
    search = GridSearchCV(pipeline, {"classifier__lr": [1e-7, 0.01]}, cv=2, scoring="neg_log_loss", n_jobs=2)
    X, y = load_iris(return_X_y=True)
    assert search.fit(X, y).best_params_ == {"classifier__lr": 0.01}
    assert search.best_estimator_.score(X, y) > 0.9


def test_a_regressor_ends_a_pipeline_in_a_search(homes):
    rent = homes.pop("rent")
    encoder = make_column_transformer((OneHotEncoder(), ["district"]), remainder="passthrough")
    search = GridSearchCV(
        make_pipeline(encoder, snn.Regressor(hidden=16, lr=0.01)),
        {"regressor__epochs": [1, 60]},
        cv=2,
        n_jobs=2,
    )
    assert search.fit(homes, rent).best_params_ == {"regressor__epochs": 60}
    assert search.score(homes, rent) > 0.95
