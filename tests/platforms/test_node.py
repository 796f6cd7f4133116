"""The library that tools/web.sh has built, under Node."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from comparing import (
    BUILD,
    DIGITS,
    HERE,
    INCLUDES,
    RELEASED_MODELS,
    ROOT,
    WEB,
    assert_answers_as_on_linux,
    run,
)

LIBRARIES = [f"-L{WEB}/lib", "-lsnn", "-lz", "-sALLOW_MEMORY_GROWTH", "-sTOTAL_STACK=1MB", "-sSINGLE_FILE"]
FLATS = ROOT / "models/flats.csv"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """The command that runs user.c."""
    program = tmp_path_factory.mktemp("node") / "user.js"
    run(
        "emcc",
        *INCLUDES,
        HERE / "user.c",
        *LIBRARIES,
        "-lutf8proc",
        "-sNODERAWFS",
        "-sEXIT_RUNTIME",
        "-o",
        program,
    )
    return ["node", program]


def compare_answers(node, linux, model, table):
    run(linux, "predict", model, table, "linux.inputs", "linux.outputs")
    run(*node, "predict", model, table, "inputs", "outputs")
    assert Path("inputs").read_bytes() == Path("linux.inputs").read_bytes()
    assert_answers_as_on_linux()


def test_a_program_for_arrays_needs_no_table_reader_and_saves_in_memory():
    run("emcc", *INCLUDES, ROOT / "docs/examples/train.c", *LIBRARIES, "-o", "train.js")
    assert "epoch 20: loss 0.0" in run("node", "train.js")


def test_the_default_model_of_a_table_answers_the_same_on_linux(node, linux):
    run(*node, "train", "model.snn", FLATS, "epochs", 10)
    compare_answers(node, linux, "model.snn", FLATS)


def test_the_model_of_the_page_answers_the_same_on_linux_and_rightly(node, linux):
    compare_answers(node, linux, WEB / "digits.snn", DIGITS)
    scores = run(BUILD / "bin/snnrun", "eval", WEB / "digits.snn", "--data", DIGITS, "--json")
    assert json.loads(scores.splitlines()[-1])["accuracy"] > 0.96


def test_an_int8_model_answers_the_same(node, linux, int8_model):
    compare_answers(node, linux, int8_model, DIGITS)


@pytest.mark.parametrize(("model", "table"), RELEASED_MODELS, ids=lambda path: path.name)
def test_a_model_from_linux_answers_the_same(node, linux, model, table):
    compare_answers(node, linux, model, table)


def test_a_run_that_dies_resumes_to_the_same_bits_and_also_on_linux(node, linux):
    recipe = [FLATS, "hidden", 16, "epochs", 6, "checkpoint-every", 0]
    whole = run(*node, "train", "whole.snn", *recipe)
    run(*node, "train", "model.snn", *recipe, "stop", 3, fails=True)
    shutil.copy("model.snn", "copy.snn")
    Path("model.snn").chmod(0o640)
    rest = run(*node, "train", "model.snn", *recipe)
    assert rest.startswith("epoch 4") and whole.endswith(rest)
    assert run(linux, "train", "copy.snn", *recipe).startswith("epoch 4")
    assert Path("model.snn").stat().st_mode & 0o777 == 0o640
    assert sorted(map(str, Path().iterdir())) == ["copy.snn", "model.snn", "whole.snn"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["hidden", "32768,32768"], "past the limit of 134217728"),
        (
            ["hidden", "1048560", "batch", 1024, "holdout", 0],
            "out of memory",
        ),  # a layer's outputs take 2^32 bytes
    ],
)
def test_what_32_bits_cannot_hold_is_refused(node, settings, words):
    np.savetxt("line.csv", np.arange(4096).reshape(-1, 2) / 7, delimiter=",", header="x,y", comments="")
    assert words in run(*node, "train", "model.snn", "line.csv", "bins", 0, *settings, fails=True)


def test_a_width_of_2_to_the_32_is_no_width_of_0(node):
    Path("wide.idx").write_bytes(bytes.fromhex("00000803 00000001 00010000 00010000"))
    assert "more than the limit of 200000 columns" in run(*node, "train", "model.snn", "wide.idx", fails=True)


def test_the_kernels_and_the_back_end_meet_the_reference():
    tests = ROOT / "tests"
    sources = [HERE / "runner.c", tests / "cpu/test_kernels.c", tests / "cpu/test_int8.c"]
    sources += [tests / f"backends/{name}.c" for name in ("rig", "trial", "family", "networks", "numbers")]
    sources += [path for path in tests.glob("reference/*.c") if not path.name.startswith(("test_", "print_"))]
    for header in "check.h", "check_stdint.h":
        shutil.copy(f"/usr/include/{header}", header)
    flags = [*INCLUDES, "-I.", "-D_GNU_SOURCE", "-msimd128", "-O1", "-w"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: run("emcc", *flags, "-c", source), sources))
    options = {"SNN_TEST_DEVICE": "cpu", "SNN_TEST_SIZE": "small", "SNN_TEST_NETWORKS": "40"}
    Path("options.js").write_text(f"Module.preRun = () => Object.assign(ENV, {json.dumps(options)});")
    run("emcc", *Path().glob("*.o"), *LIBRARIES, "--pre-js", "options.js", "-sEXIT_RUNTIME", "-o", "suite.js")
    need_a_gpu_or_full_size = [
        "many_tiles",
        "slim_members",
        "wide_and_tall",
        "sparse_derivatives",
    ]
    printed = run("node", "suite.js", *need_a_gpu_or_full_size)
    print(printed)
    assert "wasm" in printed and "tests passed" in printed
