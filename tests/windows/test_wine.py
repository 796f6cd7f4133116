"""Runs what build.sh made in SNN_WINDOWS_BUILD under Wine, and holds it to the Linux build in SNN_BUILD."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LINUX = Path(os.environ.get("SNN_BUILD", ROOT / "build")).resolve() / "bin"
WINDOWS = Path(os.environ.get("SNN_WINDOWS_BUILD", ROOT / "build-windows")).resolve() / "bin"
WINE = os.environ | {
    "WINEPREFIX": str(WINDOWS.parent / "wine"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
    "LC_ALL": "C.UTF-8",
}
NEW_FLATS = (ROOT / "models/flats_new.csv").read_bytes()
LONG_RUN = ["--members", "1", "--epochs", "300", "--patience", "0", "--checkpoint-every", "0.02", "--json"]

pytestmark = pytest.mark.skipif(
    not (shutil.which("wine") and WINDOWS.exists()), reason="there is no Wine or no build for Windows"
)


@pytest.fixture(scope="module", autouse=True)
def wine_server():
    """One server for all, which would otherwise start with each command and keep its pipes open."""
    Path(WINE["WINEPREFIX"]).mkdir(exist_ok=True)
    silent = {"env": WINE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "--persistent=60"], **silent)
    subprocess.run(["wine", "wineboot"], check=True, **silent)
    yield
    subprocess.run(["wineserver", "--kill"], **silent)


@pytest.fixture(autouse=True)
def in_folder_with_flats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(ROOT / "models/flats.csv", "flats.csv")


def run(command, stdin=b"", status=0):
    done = subprocess.run(command, input=stdin, env=WINE, capture_output=True, timeout=300)
    assert done.returncode == status, (done.stdout + done.stderr).decode(errors="replace")
    return done.stderr if status else done.stdout


def linux(program, *words, **options):
    return run([LINUX / program, *words], **options)


def windows(program, *words, **options):
    return run(["wine", WINDOWS / f"{program}.exe", *words], **options)


def inspect(model):
    return json.loads(linux("snnc", "inspect", model, "--json"))


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def assert_same_answers(model, rows, *flags):
    here, there = (
        [
            json.loads(line)
            for line in system("snnrun", "predict", model, "--json", *flags, stdin=rows).splitlines()
        ]
        for system in (linux, windows)
    )
    assert len(here) == len(there) > 1
    for one, other in zip(here, there, strict=True):
        assert one == {k: v if isinstance(v, str) else pytest.approx(v, 1e-5, 1e-5) for k, v in other.items()}


def start_training(model):
    """Returns once the run has saved a checkpoint. It cannot finish, as nobody reads its output."""
    command = ["wine", WINDOWS / "snnrun.exe", "train", model, *LONG_RUN]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    training = subprocess.Popen(command, env=WINE, pipesize=4096, **pipes)
    while not (Path(model).exists() and inspect(model)["epochs_done"]):
        assert training.stdout.readline()
    return training


@pytest.mark.parametrize("maker", [windows, linux])
def test_a_model_answers_the_same_on_both_systems(maker):
    maker("snnc", "convert", "flats.csv", "--target", "Rent")
    maker("snnrun", "train", "model.snn", "--epochs", "10")
    assert_same_answers("model.snn", NEW_FLATS)
    # Each finds the data by the path that the model keeps.
    assert windows("snnrun", "explain").split()[:3] == linux("snnrun", "explain").split()[:3]


def test_threads_change_no_bit_of_a_classifier():
    digits = ROOT / "models/mnist_test.csv.gz"
    windows("snnc", "convert", "-", "--target", "first", stdin=digits.read_bytes())
    for threads in "12":
        windows("snnc", "compile", ROOT / "models/mnist.net", "-o", f"{threads}.snn")
        windows("snnrun", "train", f"{threads}.snn", "--epochs", "1", "--threads", threads)
    assert inspect("1.snn")["weights_crc32"] == inspect("2.snn")["weights_crc32"]
    assert_same_answers("2.snn", digits.read_bytes(), "--probabilities")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_table_becomes_the_same_bytes(encoding):
    rows = [f"{i / 7e300:.25e},{i**9 / 7:.30f},{1601 + 9 * i}-03-01,Süd {i % 3},{i}\r\n" for i in range(200)]
    Path("table.csv").write_bytes(("a,b,day,Straße,y\r\n" + "".join(rows)).encode(encoding))
    flags = ["--target", "y", *(["--encoding", encoding] if encoding == "cp1252" else [])]
    linux("snnc", "convert", "table.csv", "-o", "linux.snnd", *flags)
    windows("snnc", "convert", "table.csv", "-o", "windows.snnd", *flags)
    assert Path("windows.snnd").read_bytes() == Path("linux.snnd").read_bytes()
    assert windows("snnc", "inspect", "linux.snnd") == linux("snnc", "inspect", "linux.snnd")


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_a_broken_run_resumes_to_the_same_bits(ending):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts without
    windows("snnc", "convert", "flats.csv", "--target", "Rent")
    windows("snnrun", "train", "unbroken.snn", *LONG_RUN)
    with start_training("model.snn") as training:
        training.send_signal(ending)
        training.communicate()
    assert training.returncode == (-signal.SIGKILL if ending == signal.SIGKILL else 130)
    assert not inspect("model.snn")["finished"]

    resumed = windows("snnrun", "train", "model.snn", "--json")
    assert json.loads(resumed.splitlines()[0])["epoch"] > 1
    assert inspect("model.snn")["weights_crc32"] == inspect("unbroken.snn")["weights_crc32"]
    assert names() == ["flats.csv", "flats.snnd", "model.snn", "unbroken.snn"]


def test_a_model_in_training_is_locked_but_answers():
    windows("snnc", "convert", "flats.csv", "--target", "Rent")
    with start_training("model.snn") as training:
        assert b"is locked" in windows("snnrun", "train", ".\\MODEL.SNN", status=1)
        assert windows("snnrun", "predict", stdin=NEW_FLATS)
        windows("snnc", "convert", "flats.csv", "--target", "Rent")
        training.communicate()
    assert training.returncode == 0
    assert names() == ["flats.csv", "flats.snnd", "model.snn"]


def test_paths_and_arguments_take_any_script_and_length():
    folder = Path("данные 数据 🙂", "x" * 150, "y" * 150)
    folder.mkdir(parents=True)
    (folder / "أسعار.csv").write_text(
        "μήκος,価格\n" + "".join(f"{i % 17},{i % 17 * 2.5}\n" for i in range(99))
    )
    there = str(folder).replace("/", "\\") + "\\"
    model = "模" * 70 + ".snn"
    windows("snnc", "convert", there + "أسعار.csv", "--target", "価格", "-o", there + "é.snnd")
    windows("snnrun", "train", there + model, "--epochs", "2")
    windows(
        "snnrun",
        "predict",
        there + model,
        "--keep",
        "μήκος",
        "-o",
        there + "答え.csv",
        stdin="μήκος\n3\n".encode(),
    )
    assert (folder / "答え.csv").read_bytes().startswith("μήκος,価格\n3,".encode())
    assert names(folder) == sorted(["أسعار.csv", "é.snnd", model, "答え.csv"])


def test_an_output_spares_its_input_and_stays_private():
    assert b"is the input" in windows(
        "snnc", "convert", "flats.csv", "--target", "Rent", "-o", "FLATS.CSV", status=2
    )
    Path("flats.csv").chmod(0o600)
    windows("snnc", "convert", "flats.csv", "--target", "Rent")
    assert Path("flats.snnd").stat().st_mode & 0o007 == 0  # Wine gives the group what the user has
    run(["wine", "cmd", "/c", f"Z:{WINDOWS}/snnc.exe convert - --target Rent <flats.csv".replace("/", "\\")])
    assert Path("data.snnd").stat().st_mode & 0o007 == 0


def test_standard_input_may_be_a_file():
    with Path("flats.csv").open() as table:
        command = ["wine", WINDOWS / "snnc.exe", "convert", "-", "--target", "Rent"]
        subprocess.run(command, stdin=table, env=WINE, check=True)
    assert inspect("data.snnd")["rows"] == 600


@pytest.mark.parametrize("name", ["model.onnx", "model.safetensors", "model.c"])
def test_exports_are_the_same_bytes(name):
    linux("snnc", "convert", "flats.csv", "--target", "Rent")
    linux("snnrun", "train", "model.snn", "--epochs", "2", "--members", "1", "--bins", "0")
    Path("out").mkdir()
    linux("snnc", "export", "model.snn", "-o", name)
    windows("snnc", "export", "model.snn", "-o", f"out\\{name}")
    assert Path("out", name).read_bytes() == Path(name).read_bytes()


def test_a_sweep_keeps_its_best_trial():
    windows("snnc", "convert", "flats.csv", "--target", "Rent")
    trials = windows("snnrun", "sweep", "model.snn", "--try", "lr=0.001,0.01", "--epochs", "3", "--json")
    best = json.loads(trials.splitlines()[0])
    assert inspect("model.snn")["weights_crc32"] == inspect(best["file"])["weights_crc32"]


def test_the_dll_runs_the_examples_and_exports_the_header_alone():
    windows("train")
    inside, outside = map(float, re.findall(rb"\d\.\d+", windows("predict")))
    assert inside > 0.9 and outside < 0.1
    listing = run(["x86_64-w64-mingw32-objdump", "-p", WINDOWS / "libsnn.dll"])
    exported = re.findall(
        rb"\] (\w+)\n", listing.partition(b"[Ordinal/Name Pointer] Table")[2].partition(b"\n\n")[0] + b"\n"
    )
    assert set(exported) == set(run(["nm", "-Dj", "--defined-only", LINUX / "../lib/libsnn.so"]).split())


def test_no_vector_goes_to_the_stack_by_a_move_that_needs_it_aligned():
    code = run(["x86_64-w64-mingw32-objdump", "-d", "--no-show-raw-insn", WINDOWS / "libsnn.dll"])
    moves = set(re.findall(rb"(vmov\w+) +%[yz]mm\d+,\S*\(%r[sb]p\)", code))
    assert b"vmovups" in moves and not [move for move in moves if move.startswith((b"vmova", b"vmovdqa"))]


def test_large_files_open_files_the_heap_and_threads():
    assert windows("system") == b""
    assert names() == ["flats.csv"]
