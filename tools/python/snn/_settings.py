"""Keywords as the library's settings."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from snn._job import Job
from snn._library import Handle, InputError, NoticeFunction, RowsFunction, lib, listed, text

Keywords = Mapping[str, Any]

# Values of snn_setting_group.
TABLE, RECIPE, SHAPE, RUN, PLAN, _IMPORT, READER = (1 << bit for bit in range(7))

KNOWN = {text(info[0].name).replace("-", "_"): info[0] for info in listed(lib.snn_setting_at)}
# Those that an estimator's help lists.
OFFERED = [name for name, info in KNOWN.items() if info.group & (TABLE | READER | RECIPE | SHAPE | RUN)]

# What other libraries call some of them.
SYNONYMS = {
    "random_state": "seed",
    "n_jobs": "threads",
    "max_iter": "epochs",
    "learning_rate": "lr",
    "batch_size": "batch",
    "class_weight": "class_weights",
    "hidden_layer_sizes": "hidden",
    "n_estimators": "members",
}


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def of_groups(keywords: Keywords, groups: int) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if name in KNOWN and KNOWN[name].group & groups}


def describe() -> str:
    """A line of help for each setting."""
    infos = ((name, KNOWN[name]) for name in OFFERED)
    return "\n".join(f"    {name} ({text(info.type) or 'bool'}): {text(info.help)}" for name, info in infos)


def spell(name: str, value: Any) -> str:
    """A keyword's value as it would follow the flag."""
    if isinstance(value, bool | np.bool_):
        return "on" if value else "off"
    if is_list(value):
        items = [str(item) for item in value]
        return ("x".join(items) or "none") if name == "hidden" else ",".join(items)
    return str(value)


def usual_threads() -> str:
    """All the cores, unless the process has been given its share, as joblib's workers are."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return share if share.isdecimal() else "0"


class Settings(Handle):
    """A keyword of None is not given. Calls that take these settings report to `job`, and stop with it."""

    def __init__(self, keywords: Keywords, job: Job | None = None) -> None:
        super().__init__(lib.snn_settings_free, lib.snn_settings_create)
        for name, value in [("threads", usual_threads()), *keywords.items()]:
            if value is None:
                continue
            if name in SYNONYMS:
                raise InputError(f'there is no setting "{name}": snn calls it "{SYNONYMS[name]}"')
            lib.snn_settings_set(self, name.replace("_", "-").encode(), os.fsencode(spell(name, value)))
        if job:
            self._notify = NoticeFunction(lambda _, sentence: job.tell(text(sentence)))
            self._go_on = RowsFunction(lambda *_: job.wanted)
            lib.snn_settings_on_notice(self, self._notify, None)
            lib.snn_settings_on_rows(self, self._go_on, None)
