#!/bin/bash
# Cross-compiles the library for 64-bit Arm, and runs the tests of its NEON kernels under qemu.
# Needs Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
#
#     tests/cpu/neon.sh BUILD_FOLDER
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
build=$(realpath -m "${1:?give a build folder}")
root=$build/arm64

# Arm's Check, zlib and utf8proc are unpacked into the build folder, so the system's packages stay as they are.
if [[ ! -e $root/unpacked ]]; then
    mkdir -p "$root/lists/partial"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::lists=$root/lists"
         -o "Dir::Cache=$root" -o Dir::State::status=/dev/null -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    (cd "$root" && "${apt[@]}" download check libsubunit-dev zlib1g-dev libutf8proc-dev)
    for package in "$root"/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    find "$root" -name '*.so' -delete # links into packages that were not fetched
    touch "$root/unpacked"
fi

# The vectoriser of gcc 12 crashes on the reference. The kernels do not need it.
PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig \
    cmake -S "$source" -B "$build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_FIND_ROOT_PATH="$root" -DCMAKE_EXE_LINKER_FLAGS=-static \
    "-DCMAKE_C_FLAGS_RELEASE=-O1 -fno-tree-vectorize" -DSNN_TESTS=ON -DSNN_CUDA=OFF -DSNN_WERROR=ON > /dev/null
cmake --build "$build" --parallel "$(nproc)" --target cpu_kernels cpu_int8 cpu_mode backend_suite

qemu-aarch64 "$build/tests/cpu_kernels"
qemu-aarch64 "$build/tests/cpu_int8"
qemu-aarch64 -cpu cortex-a53 "$build/tests/cpu_int8" # which has no dot product
qemu-aarch64 "$build/tests/cpu_mode"
SNN_TEST_DEVICE=cpu SNN_TEST_SIZE=small SNN_TEST_NETWORKS=${SNN_TEST_NETWORKS:-40} \
    CK_RUN_CASE=random_networks_agree_with_the_reference qemu-aarch64 "$build/tests/backend_suite"
