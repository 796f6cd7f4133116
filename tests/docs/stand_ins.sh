# shellcheck shell=bash disable=SC2154,SC2317
# What each page takes for granted: small stand-ins for the reader's own files, and for a GPU. Sourced by run_page.sh.

needs() {
    "$@" >/dev/null 2>&1 && return
    echo "Skipped, as this fails: $*"
    exit 77
}

needs_python() {
    needs python3 -c 'import importlib.util, sys; assert all(map(importlib.util.find_spec, sys.argv[1:]))' "$@"
}

needs_exchange() {
    needs test -e build/lib/libsnn_exchange.a
}

use_emulator() {
    needs test -e build/tests/emulator/libcuda.so.1
    export LD_LIBRARY_PATH=$build/tests/emulator SNN_EMULATOR_MULTIPROCESSORS=8
}

use_mpi() {
    needs test -e build/bin/snnrun-mpi
    # shellcheck disable=SC2046
    export $(sed '/^#/d' "$root/tests/mpi/environment.txt")
}

flats_model() {
    snnc convert models/flats.csv --target Rent
    snnrun train model.snn --hidden 4 --epochs 1
}

case $page in
README.md)
    block_python() {
        python3 -c 'import pandas, snn' || { echo "The package snn is not installed, so this block is left out."; return; }
        python3 -c "import pandas; frame = pandas.read_csv('models/flats_new.csv'); labels = frame.pop('lift'); $(cat)"
    }
    ;;
docs/python.md)
    needs_python snn pandas duckdb openpyxl pyarrow
    python3 -c 'import pandas, sqlite3
sales = pandas.DataFrame({"shop": ["a", "b"] * 5, "price": [1.5, 2.5] * 5})
sales.to_parquet("sales.parquet"), sales.to_excel("sales.xlsx"), sales.to_sql("sales", sqlite3.connect("shop.db"))'
    ;;
docs/internals/benchmarks.md)
    needs_python
    use_emulator
    export SNN_BENCH_TINY=1
    ;;
docs/embedding.md | docs/small-devices.md)
    flats_model
    ;;
docs/exchange.md)
    needs_exchange
    flats_model
    ;;
docs/getting-started.md)
    export DESTDIR=$PWD/system
    head() { command head "$@" && cat >/dev/null; } # or the writer would fail, on a closed pipe
    sudo() { "$@"; }
    ldconfig() { PATH=$PATH:/sbin command ldconfig -n "$DESTDIR"; }
    ;;
docs/large-data.md)
    gzip -dc models/mnist_test.csv.gz | sed -n 1,40p | cut -d, -f 400-409,1 >huge.csv
    ;;
docs/internals/measuring.md)
    needs_python matplotlib pandas sklearn
    needs env time true
    use_emulator
    use_mpi
    export SNN_BENCH_TINY=1
    ;;
docs/pytorch.md)
    needs_exchange
    needs_python torch onnxscript safetensors
    export OMP_NUM_THREADS=1
    ;;
docs/several-machines.md)
    use_mpi
    flats_model
    ;;
docs/internals/testing.md)
    use_emulator
    flats_model
    # The whole suite is a test of its own.
    export SNN_TEST_SIZE=small SNN_TEST_NETWORKS=1 SNN_TEST_VARIANTS=1 SNN_TEST_STRATEGY=staged
    export CK_RUN_CASE=random_networks_agree_with_the_reference
    compute-sanitizer() { # needs a real GPU. Without one, its program runs alone.
        if nvidia-smi -L && type -P compute-sanitizer; then
            env -u LD_LIBRARY_PATH compute-sanitizer --error-exitcode 1 "$@"
        else
            "${@:3}"
        fi
    }
    ;;
docs/training.md)
    head -n 43 models/flats.csv | cut -d';' -f 4-6 | tail -n +3 >table.csv
    ;;
esac
