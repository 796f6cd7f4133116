#!/bin/bash
# Installs what is missing, builds snn for this machine's GPU or for none, and trains and uses a reader of digits.
# Arguments go to CMake. SNN_BUILD names the build folder, if not build/.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

install_build_tools
prepare_for_gpu && cuda=ON || cuda=OFF
build_snn "-DSNN_CUDA=$cuda" "$@"

PATH=$build/bin:$PATH
rm -rf "$build/demo"
mkdir "$build/demo"
cd "$build/demo"
cp "$root"/models/mnist_*.csv.gz .

show snnrun devices
show snnc convert mnist_train.csv.gz
show snnrun train model.snn
show snnrun eval --data mnist_test.csv.gz --report report.html
show snnrun predict --data mnist_test.csv.gz --keep 1 --as predicted -o answers.csv
show head answers.csv
printf '\nThe tools are in %s, and the model and its report in %s.\n' "$build/bin" "$PWD"
