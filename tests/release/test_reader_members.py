"""The reader of test_reader.py, on each part between MEMB sections, gives the answers that snn averages."""

import os
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from test_reader import Fields, predict

SNNRUN = Path(os.environ.get("SNN_BUILD", "build")).resolve() / "bin" / "snnrun"


def parts(data):
    """Each is the bytes of a model of one network."""
    file, found = Fields(data), [[]]
    *start, _, count, _ = file.take("8s4sIQII")
    for _ in range(count):
        begin = file.at
        kind, _, stored, *_ = file.take("4sIQQII")
        file.at += stored + (32 - stored) % 64
        if kind == b"MEMB":
            found.append([])
        else:
            found[-1].append(data[begin : file.at])
    for sections in found:
        body = b"".join(sections)
        header = struct.pack("<8s4sIQI", *start, 32 + len(body), len(sections))
        yield header + struct.pack("<I", zlib.crc32(header)) + body


def test_the_answer_is_the_mean_of_the_parts(tmp_path):
    rows = [[i % 7 / 2, i % 11 / 4] for i in range(60)]
    (tmp_path / "t.csv").write_text("a,b,y\n" + "".join(f"{a},{b},{a * b + 0.1}\n" for a, b in rows))
    flags = ["--hidden", "4", "--members", "3", "--scale", "standard", "--epochs", "2"]
    subprocess.run([SNNRUN, "train", "m.snn", "--data", "t.csv", *flags], cwd=tmp_path, check=True)
    answers = subprocess.check_output([SNNRUN, "predict", "m.snn", "--data", "t.csv"], cwd=tmp_path).split()[
        1:
    ]

    names = [tmp_path / f"{i}.snn" for i in range(3)]
    for name, part in zip(names, parts((tmp_path / "m.snn").read_bytes()), strict=True):
        name.write_bytes(part)
    for row, answer in zip(rows, answers, strict=True):
        mean = sum(predict(name, list(row))[0] for name in names) / 3
        assert mean == pytest.approx(float(answer), rel=1e-5, abs=1e-5)
