"""These test the installed package `snn`, and its commands on the path. Each runs in an empty folder."""

import subprocess

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def run():
    """Runs a command, and returns its standard output."""

    def run(command, *arguments):
        return subprocess.run(
            [command, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    return run


@pytest.fixture
def homes():
    """The rent is 10 for each unit of area, and 300 more in the centre. `noise` says nothing."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": random.uniform(20, 120, 400).round(1),
            "district": random.choice(["centre", "harbour", "north"], 400),
            "noise": random.normal(size=400).round(3),
        }
    )
    frame["rent"] = (10 * frame.area + 300 * (frame.district == "centre") + random.normal(0, 20, 400)).round(
        2
    )
    return frame
