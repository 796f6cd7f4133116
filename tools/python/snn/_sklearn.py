"""scikit-learn's protocol for estimators, without needing it installed or waiting for its import."""

import sys
from typing import Any, Self

from snn._library import InputError


class NotFittedError(InputError, AttributeError):
    pass


class DataConversionWarning(UserWarning):
    pass


def theirs(ours: type) -> Any:
    """Its class of the same name, in a program that could catch that."""
    return getattr(sys.modules.get("sklearn.exceptions"), ours.__name__, ours)


class Parameters:
    """Every attribute is a parameter, unless it begins or ends with an underscore."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name == name.strip("_")}

    def set_params(self, **params: Any) -> Self:
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.get_params().items() if value is not None)
        return f"{type(self).__name__}({', '.join(given)})"


def tags(classifies: bool) -> Any:
    from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

    return Tags(
        estimator_type="classifier" if classifies else "regressor",
        target_tags=TargetTags(required=True, multi_output=not classifies),
        classifier_tags=ClassifierTags() if classifies else None,
        regressor_tags=None if classifies else RegressorTags(),
        input_tags=InputTags(allow_nan=True),
    )
