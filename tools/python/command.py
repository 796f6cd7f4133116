#!/usr/bin/env python3
"""A wheel installs this as snnc and as snnrun. It becomes the program of its name, which lies in the package
beside the libraries that it needs. It does not import the package, which would wait for NumPy."""

import os
import signal
import sys
from importlib.util import find_spec

package = find_spec("snn")
name = os.path.basename(os.path.realpath(__file__))  # noqa: PTH119 (pathlib is slow to import)
for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored_by_python, signal.SIG_DFL)
for folder in (package and package.submodule_search_locations) or ():
    if os.access(program := f"{folder}/lib/{name}", os.X_OK):
        os.execv(program, [name, *sys.argv[1:]])
sys.exit(f"{name}: the package snn is not installed for {sys.executable}")
