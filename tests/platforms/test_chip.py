"""The predictor on a Cortex-M without a system, under qemu."""

import re
import shutil
from pathlib import Path

import pytest
from comparing import DIGITS, HERE, INCLUDES, RELEASED_MODELS, ROOT, assert_answers_as_on_linux, run

# A Cortex-M0's code runs on a board with a Cortex-M3, as qemu's own M0 has too little memory.
CHIPS = {"m4": ("-mcpu=cortex-m4 -mfloat-abi=hard", "mps2-an386"), "m0": ("-mcpu=cortex-m0", "mps2-an385")}


@pytest.fixture(scope="module", params=CHIPS)
def chip(request, tmp_path_factory):
    """The command that runs firmware.c. It is linked with no system calls, so to need one is an error."""
    flags, board = CHIPS[request.param]
    folder = tmp_path_factory.mktemp(request.param)
    options = [
        "SNN_BARE_METAL=ON",
        "SNN_WERROR=ON",
        "CMAKE_BUILD_TYPE=MinSizeRel",
        "CMAKE_SYSTEM_NAME=Generic",
    ]
    options += ["CMAKE_C_COMPILER=arm-none-eabi-gcc", f"CMAKE_C_FLAGS={flags}"]
    options += ["CMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"]
    run("cmake", "-S", ROOT, "-B", folder, *(f"-D{option}" for option in options))
    run("cmake", "--build", folder, "--parallel", 2)
    linking = ["-nostartfiles", "-T", HERE / "board.ld", "-Wl,--gc-sections", folder / "lib/libsnn.a", "-lm"]
    linking += ["-Wl,-u,snn_predictor_size,-u,snn_predict"]
    run(
        "arm-none-eabi-gcc",
        *flags.split(),
        *INCLUDES,
        HERE / "firmware.c",
        *linking,
        "-o",
        folder / "firmware",
    )
    return [
        "qemu-system-arm",
        "-M",
        board,
        "-display",
        "none",
        "-nic",
        "none",
        "-semihosting",
        "-kernel",
        folder / "firmware",
    ]


def test_the_firmware_has_no_heap_and_no_system_call(chip):
    symbols = run("arm-none-eabi-nm", chip[-1])
    assert "snn_predictor_size" in symbols
    assert not re.search(r" U |malloc|_free_r|sbrk|printf|_write|_read_r|abort", symbols)


@pytest.mark.parametrize(("model", "table"), RELEASED_MODELS, ids=lambda path: path.name)
def test_a_model_answers_as_on_linux(chip, linux, model, table):
    shutil.copy(model, "model.snn")
    run(linux, "predict", model, table, "inputs", "linux.outputs")
    run(*chip)
    assert_answers_as_on_linux()


def test_an_int8_model_answers_as_on_linux(chip, linux, int8_model):
    test_a_model_answers_as_on_linux(chip, linux, int8_model, DIGITS)


def test_a_refusal_has_its_words_and_numbers(chip):
    whole = RELEASED_MODELS[0][0].read_bytes()
    Path("model.snn").write_bytes(whole[:100])
    assert f"the model is cut short: it has 100 bytes, and should have {len(whole)}" in run(*chip, fails=True)
    Path("model.snn").write_bytes(whole[:-70] + bytes([whole[-70] ^ 1]) + whole[-69:])
    assert re.search("the model is damaged: .* fails its checksum", run(*chip, fails=True))
