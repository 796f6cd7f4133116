#!/bin/bash
# Installs what is missing, builds snn and its tests, and runs them. Where there is a CUDA Toolkit, the GPU code
# is tested too: on the GPU if there is one, and in the emulator in any case.
# Arguments go to CMake. SNN_BUILD names the build folder, if not build/.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

install_build_tools
install_packages check g++
has_nvcc || prepare_for_gpu || echo "There is no nvcc, so the GPU code is left out." >&2
build_snn -DSNN_TESTS=ON -DSNN_CUDA=ON "$@"
cd "$build"
exec ctest --parallel "$(nproc)" --output-on-failure --no-tests=error
