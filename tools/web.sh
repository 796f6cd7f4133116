#!/bin/bash
# Installs Debian's Emscripten, builds the library as WebAssembly, trains a reader of digits with it under Node, and builds
# the page of docs/examples/digits. Arguments go to CMake. SNN_BUILD names the build folder, if not build-web/.
set -euo pipefail
SNN_BUILD=${SNN_BUILD:-$(dirname "$0")/../build-web}
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
export NODE_PATH=/usr/share/nodejs # where Debian keeps what emcc needs, and a Node from elsewhere does not look
example=$root/docs/examples/digits

# Debian has zlib and utf8proc for WebAssembly only as source.
build_dependencies() (
    mkdir -p "$build"/{lib,include,sources}
    cd "$build/sources"
    fetch_sources zlib utf8proc
    emcc -O2 -w -DZ_HAVE_UNISTD_H -r zlib/*.c -o zlib.o
    emcc -O2 -w -c utf8proc/utf8proc.c
    cp zlib/{zlib,zconf}.h utf8proc/utf8proc.h ../include
    emar rc ../lib/libutf8proc.a utf8proc.o
    emar rc ../lib/libz.a zlib.o
)

# link ARGUMENT...: links with the library, and gives it the memory and the stack that it needs.
link() {
    emcc -O2 -I "$root/runtime/include" "$@" -L "$build/lib" -lsnn -lz -sALLOW_MEMORY_GROWTH -sTOTAL_STACK=1MB -sSINGLE_FILE
}

command -v emcc >/dev/null || install_packages emscripten
command -v cmake >/dev/null || install_packages cmake
install_packages make bzip2
[[ -e $build/lib/libz.a ]] || build_dependencies
emcmake cmake -S "$root" -B "$build" "-DCMAKE_FIND_ROOT_PATH=$build" -DSNN_TABLES=ON "$@"
cmake --build "$build" --parallel "$(nproc)"

link "$example/train.c" -o "$build/train.js" -lutf8proc -sNODERAWFS
node "$build/train.js" "$root/models/mnist_train.csv.gz" "$build/digits.snn"

mkdir -p "$build/digits"
cp "$example"/{index.html,page.js} "$build/digits"
link "$example/reader.c" -o "$build/digits/reader.js" --embed-file "$build/digits.snn@digits.snn" -sENVIRONMENT=web \
    -sMODULARIZE -sEXPORT_NAME=loadReader -sEXPORTED_FUNCTIONS=_read_digit,_snn_last_error -sEXPORTED_RUNTIME_METHODS=ccall,getValue
printf '\nOpen %s in a browser.\n' "$build/digits/index.html"
