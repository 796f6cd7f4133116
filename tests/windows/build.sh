#!/bin/bash
# Cross-compiles the library and the commands for Windows, on its Universal C Runtime, as MSYS2's UCRT64 does.
# Needs Debian's gcc-mingw-w64-x86-64-win32 and libz-mingw-w64-dev, and micromamba.
#
#     tests/windows/build.sh BUILD_FOLDER [CMAKE_OPTION...]
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/../../tools/setup.sh"
source=$(realpath "$(dirname "$0")/../..")
build=$(realpath -m "${1:?give a build folder}")
root=$build/libraries
target=x86_64-w64-mingw32
flags=(-D_UCRT "-specs=$root/ucrt.specs" -DUTF8PROC_STATIC) # Debian's compiler would take the older msvcrt.dll

# archive NAME ARGUMENT...
archive() {
    $target-gcc "${flags[@]}" -w -O1 -I include -r -nostdlib -o "$1.o" "${@:2}"
    $target-ar rcs "lib/lib$1.a" "$1.o"
}

build_libraries() (
    rm -rf "$root"
    mkdir -p "$root"/{include/protobuf-c,lib} "$build/bin"
    cd "$root"
    $target-gcc -dumpspecs | sed 's/-lmsvcrt/-lucrt/' >ucrt.specs

    # Debian has no iconv for Windows.
    CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$root/conda" --platform win-64 --no-deps \
        --override-channels -c conda-forge libiconv
    cp conda/Library/include/iconv.h include
    cp conda/Library/lib/iconv.lib lib/libiconv.a
    cp conda/Library/bin/*.dll "$build/bin"

    fetch_sources utf8proc jansson protobuf-c
    cp utf8proc/utf8proc.h jansson/src/jansson.h jansson/android/jansson_config.h include
    cp protobuf-c/protobuf-c/protobuf-c.h include/protobuf-c
    archive utf8proc utf8proc/utf8proc.c
    printf '#define %s\n' 'HAVE_STDINT_H 1' 'INITIAL_HASHTABLE_ORDER 3' >include/jansson_private_config.h
    archive jansson -DHAVE_CONFIG_H jansson/src/*.c
    archive protobuf-c protobuf-c/protobuf-c/protobuf-c.c
    touch built
)

[[ -e $root/built ]] || build_libraries
CC=$target-gcc cmake -S "$source" -B "$build" -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 \
    "-DCMAKE_C_FLAGS=${flags[*]}" "-DCMAKE_FIND_ROOT_PATH=$root;/usr/$target" -DCMAKE_PREFIX_PATH=/ \
    -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY}=ONLY -DZLIB_LIBRARY=/usr/$target/lib/libz.a -DSNN_WERROR=ON "${@:2}" >/dev/null
cmake --build "$build" --parallel "$(nproc)"

cd "$source"
$target-gcc "${flags[@]}" -I . -I runtime/include -include format/os/windows/heap.h tests/windows/system.c \
    -o "$build/bin/system.exe" -static -L "$build/lib" -lsnn -lz
for example in train predict; do
    $target-gcc "${flags[@]}" -I runtime/include docs/examples/$example.c -o "$build/bin/$example.exe" "$build/lib/libsnn.dll.a"
done
