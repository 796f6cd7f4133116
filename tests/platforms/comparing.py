"""Holds another platform to the Linux build that SNN_BUILD names."""

import os
import subprocess
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("SNN_BUILD", ROOT / "build")).resolve()
WEB = Path(os.environ.get("SNN_WEB_BUILD", ROOT / "build-web")).resolve()
INCLUDES = [f"-I{ROOT}", f"-I{ROOT}/runtime/include"]
RELEASED = ROOT / "tests/release"
DIGITS = ROOT / "models/mnist_test.csv.gz"

# Between them they have norms, sums, pictures, a hash grid, members and every kind of column.
RELEASED_MODELS = [
    (RELEASED / "1.0/kinds.snn", RELEASED / "1.0/homes.csv"),
    (RELEASED / "1.0/layers.snn", RELEASED / "1.0/homes.csv"),
    (RELEASED / "1.0/bars.snn", RELEASED / "1.0/bars.snnd"),
    (RELEASED / "stage/rich.snn", RELEASED / "stage/rich.csv"),
    (RELEASED / "int8/rich.snn", RELEASED / "stage/rich.csv"),
    (RELEASED / "grid/grid.snn", RELEASED / "grid/points.csv"),
]


def run(*words, fails=False, **options):
    """Returns all that the command printed."""
    command = list(map(str, words))
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900, **options
    )
    assert bool(result.returncode) == fails, result.stdout
    return result.stdout


def assert_answers_as_on_linux():
    got, want = np.fromfile("outputs"), np.fromfile("linux.outputs")
    assert len(np.unique(want)) > 4
    print(f"worst of {len(want)}: {np.max(abs(got - want) / (1 + abs(want))):.1e}")
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, equal_nan=False)
