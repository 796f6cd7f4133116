"""What a classifier and a regressor share: fitting, the columns of X, and saving."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from inspect import Parameter, Signature
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from snn import _model, _sklearn
from snn._columns import as_array, of_numbers
from snn._job import Job
from snn._library import TASK_CLASSIFY, Error, Handle, InputError, Progress, lib, listed, text
from snn._model import Doubles, Finish, Model
from snn._progress import Bar
from snn._settings import OFFERED, PLAN, READER, RUN, TABLE, Keywords, Settings, of_groups
from snn._table import Path, Table, as_matrix, is_matrix

# These give the training table's columns their roles. A model remembers those.
ROLES = {"target", "drop", "categorical", "weight", "group", "time", "labels", "task"}
SCORES = "epoch", "loss", "valid_loss", "valid_accuracy", "valid_r2"


class Importances:
    """They take about a second, so they wait with the rows until they are read. No pickle holds the rows."""

    def __init__(self, model: Model, data: Handle) -> None:
        self._pending: tuple[Model, Handle] | None = model, data
        self._values: Doubles | None = None

    def get(self) -> Doubles | None:
        if pending := self._pending:
            with suppress(Error):  # too few rows
                self._values = pending[0].explain(pending[1])
            self._pending = None
        return self._values

    def __getstate__(self) -> dict[str, Any]:
        return {"_values": self.get(), "_pending": None}


class Estimator(_sklearn.Parameters):
    _task: ClassVar[str]

    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def __init__(self, *, net: Path | None = None, verbose: bool | None = None, **settings: Any) -> None:
        self.net = net
        self.verbose = verbose
        self.set_params(**settings)

    # ---- For subclasses ----

    def _add_targets(self, table: Table, y: Any, keywords: dict[str, Any]) -> Any:
        """Puts y into the table and names it in the keywords. Returns what _adopt() needs to know of it."""
        raise NotImplementedError

    def _adopt(self, model: Model, targets: Any, target_format: str = "") -> None:
        """Takes up a model. Without `targets`, they were a column of that format in Arrow, or are unknown."""
        self._model = model

    # ---- Fitting ----

    def _keywords(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if name not in ("net", "verbose")}

    def _join(self, table: Table, y: Any, sample_weight: Any, keywords: dict[str, Any]) -> Any:
        targets = None
        if y is not None and keywords.get("target") is not None:
            raise InputError("y and the setting `target` both say what to predict; give only one")
        if isinstance(y, str):
            keywords |= table.resolve({"target": y})
        elif y is not None:
            targets = self._add_targets(table, y, keywords)
        elif keywords.get("target") is None and not table.path:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if sample_weight is not None:
            if keywords.get("weight") is not None:
                raise InputError("sample_weight and the setting `weight` both weigh the rows; give only one")
            keywords["weight"] = table.add(of_numbers("sample_weight", as_weights(sample_weight)))
        return targets

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, valid: tuple[Any, Any] | None = None
    ) -> Self:
        """Trains a new model. If that fails or is interrupted, the estimator stays as it was.

        X is a data frame, anything else that exports an Arrow stream, a matrix, a dict of columns, a list
        of dicts, or the path of a table. y holds the targets, or names their column in X. Rows without a
        target are left out. `valid` is a pair like X and y, to validate on in place of held-out rows.
        """
        with ExitStack() as tables:
            self._fit(lambda X: tables.enter_context(closing(Table(X))), X, y, sample_weight, valid)
        return self

    def _fit(
        self, open_: Callable[[Any], Table], X: Any, y: Any, sample_weight: Any, valid: tuple[Any, Any] | None
    ) -> None:
        table, job, bar = open_(X), Job(), Bar(self.verbose)
        keywords = {"task": self._task} | table.for_training(self._keywords())
        targets = self._join(table, y, sample_weight, keywords)
        settings = Settings(keywords, job)
        net = None if self.net is None else _model.from_net(self.net)

        def open_valid() -> tuple[Table, Settings] | None:
            """Only once X is read, as a connection to a database has one open result at a time."""
            return None if valid is None else self._scored_table(open_(valid[0]), valid[1], job)

        def go_on(now: Progress) -> bool:
            bar.note(now)
            return job.wanted

        def work() -> tuple[Model, Handle, Handle | None]:
            data = table.dataset(job, settings)
            if (lib.snn_dataset_task(data) == TASK_CLASSIFY) != (self._task == "classify"):
                raise InputError(
                    f"the task of a {type(self).__name__} is to {self._task}, and this data's is not"
                )
            checked = job.ask(open_valid)
            valid_data = checked and checked[0].dataset(job, checked[1], _model.columns_of(data))
            return _model.train(net, settings, data, valid_data, go_on), data, valid_data

        with closing(bar):
            model, data, valid_data = job.run(work, bar.draw)
        roles = [text(column[0].role) for column in listed(lib.snn_dataset_column, data)]
        self._adopt(model, targets, table.format_of(roles.index("target")) if "target" in roles else "")
        self._note_columns(data, len(roles) - (sample_weight is not None))
        self._importances = Importances(model, valid_data or data)

    def _note_columns(self, data: Handle | None = None, width: int = 0) -> None:
        """Of a loaded model, only the columns that it takes are known."""
        if data:
            columns = [column[0] for column in listed(lib.snn_dataset_column, data)][:width]
            features = [column for column in columns if column.role != b"target"]
            names = [text(column.name) for column in features]
            self._used = [i for i, column in enumerate(features) if column.role == b"input"]
        else:
            names, self._used = self._model.input_names, list(range(self._model.inputs))
        self.n_features_in_ = len(names)
        vars(self).pop("feature_names_in_", None)
        if not all(name.isdecimal() or not name for name in names):
            self.feature_names_in_ = np.array(names, object)

    @classmethod
    def _from_model(cls, model: Model, keywords: Keywords) -> Self:
        estimator = cls(**keywords)
        estimator._adopt(model, None)
        estimator._note_columns()
        return estimator

    # ---- Once fitted ----

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        return _sklearn.tags(classifies=self._task == "classify")

    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            error = _sklearn.theirs(_sklearn.NotFittedError)
            raise error(f"this {type(self).__name__} is not fitted yet; call fit() first")
        return self._model

    def _later_keywords(self) -> dict[str, Any]:
        keywords = of_groups(self._keywords(), TABLE | READER | RUN | PLAN)
        return {name: value for name, value in keywords.items() if name not in ROLES}

    def _scored_table(self, table: Table, y: Any, job: Job) -> tuple[Table, Settings]:
        keywords = self._later_keywords()
        if y is not None:
            self._join(table, y, None, keywords)
        return table, Settings(keywords, job)

    def _model_inputs(self, matrix: NDArray[Any]) -> NDArray[Any] | None:
        """The columns that the model takes. None if only the library can tell, by those of a loaded model."""
        if matrix.shape[1] == self.n_features_in_:
            return matrix if self.n_features_in_ == self._model.inputs else matrix[:, self._used]
        if "_importances" not in vars(self) and matrix.shape[1] > self.n_features_in_:
            return None
        raise InputError(
            f"X has {matrix.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
            "features as input"
        )

    def _table(self, X: Any) -> Table:
        if is_matrix(X) and (inputs := self._model_inputs(X := as_matrix(X))) is not None:
            return Table(inputs, self._model.input_names)
        return Table(X)

    def _dataset(self, X: Any, y: Any) -> Handle:
        model, job = self._fitted(), Job(logging.WARNING)
        with closing(self._table(X)) as table:
            _, settings = self._scored_table(table, y, job)
            return job.run(lambda: table.dataset(job, settings, model))

    def _outputs(self, X: Any, finish: Finish = np.asarray) -> NDArray[Any]:
        model = self._fitted()
        own_reading = vars(self).get("missing") is not None or vars(self).get("bad_rows") == "blank"
        if model.takes_plain_numbers and not own_reading and is_matrix(X):
            inputs = self._model_inputs(X := as_matrix(X))
            if inputs is not None and not needs_reader(model, inputs):
                return model.predict_matrix(inputs, self._later_keywords, finish)
        with closing(self._table(X)) as table:
            return model.predict_table(table, self._later_keywords(), finish)

    def _by_feature(self, by_input: Doubles) -> Doubles:
        values = np.zeros(self.n_features_in_)
        values[self._used] = by_input
        return values

    @property
    def feature_importances_(self) -> Doubles:
        """As explain(), on the rows that were held out in fit()."""
        self._fitted()
        values = self._importances.get() if "_importances" in vars(self) else None
        if values is None:
            raise AttributeError(
                "this model has no rows to find its importances by; explain(X, y) takes some"
            )
        return self._by_feature(values)

    def explain(self, X: Any, y: Any = None) -> Doubles:
        """For each feature, how much the error rises when it is shuffled, as `snnrun explain` gives it."""
        return self._by_feature(self._fitted().explain(self._dataset(X, y)))

    @property
    def history_(self) -> list[dict[str, float]]:
        """The scores of each epoch. Those that do not apply are NaN."""
        records = listed(lib.snn_model_history, self._fitted())
        return [{name: getattr(record[0], name) for name in SCORES} for record in records]

    def save(self, path: Path, **settings: Any) -> None:
        """Writes the file that snnrun, C programs and snn.load() read.

        A name that ends in .onnx, .safetensors or .c exports the model, with the flags of `snnc export`.
        weights="fp32", "fp16" or "int8" also makes a .snn file smaller, as `snnc strip` does.
        """
        self._fitted().save(path, settings)

    def export_c(self, path: Path, X: Any, y: Any = None, **settings: Any) -> dict[str, float]:
        """As save() to NAME.c, with rows like those that the model will meet, which integer=True needs.

        Returns the fields of snn_export_loss: what the export loses on those rows.
        """
        model, job = self._fitted(), Job()
        exporting, data = Settings(settings, job), self._dataset(X, y)
        return job.run(lambda: model.export_c(path, data, exporting))


# For help(), completion in notebooks and scikit-learn, which all ask the signature.
vars(Estimator.__init__)["__signature__"] = Signature(
    [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)]
    + [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in ["net", "verbose", *OFFERED]]
)


def needs_reader(model: Model, inputs: NDArray[Any]) -> bool:
    """The reader is the one to refuse an infinity, or a fraction that may be on the wrong scale."""
    if inputs.dtype.kind != "f":
        return inputs.dtype.kind not in "iu"
    if np.count_nonzero(np.isinf(inputs)):
        return True
    return model.doubts_fractions and bool(np.any((inputs != 0) & (np.abs(inputs) < 1)))


def as_weights(sample_weight: Any) -> Doubles:
    if isinstance(sample_weight, str):
        raise InputError("sample_weight holds the weights themselves; the setting `weight` names a column")
    weights = as_array(sample_weight).astype(np.float64)
    if weights.ndim != 1:
        raise InputError(f"sample_weight must have one dimension, but has the shape {weights.shape}")
    if not weights.any():
        raise InputError("every sample_weight is zero")
    return weights
