"""Dense neural networks for tables, which C programs can run.

model = snn.Classifier().fit(frame, labels)
model.predict_proba(other_frame)
model.save("model.snn")
"""

from snn._estimators import Classifier, Regressor, load
from snn._library import Error, FileError, InputError
from snn._library import version as _version
from snn._table import convert

__all__ = ["Classifier", "Error", "FileError", "InputError", "Regressor", "convert", "load"]
__version__ = _version()
