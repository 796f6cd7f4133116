"""Every test runs in an empty folder, and may ask for what the Linux build makes."""

import pytest
from comparing import BUILD, DIGITS, HERE, INCLUDES, run


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def linux(tmp_path_factory):
    """user.c, built for this machine."""
    program = tmp_path_factory.mktemp("linux") / "user"
    run("cc", *INCLUDES, HERE / "user.c", BUILD / "lib/libsnn.a", "-lutf8proc", "-lz", "-lm", "-o", program)
    return program


@pytest.fixture(scope="session")
def int8_model(tmp_path_factory):
    """Of DIGITS, with layers that are wide enough to be multiplied in integers."""
    folder = tmp_path_factory.mktemp("int8")
    run(
        BUILD / "bin/snnrun",
        "train",
        "whole.snn",
        "--data",
        DIGITS,
        "--hidden",
        "64,32",
        "--epochs",
        3,
        cwd=folder,
    )
    run(BUILD / "bin/snnc", "strip", "whole.snn", "--weights", "int8", "-o", "int8.snn", cwd=folder)
    return folder / "int8.snn"
