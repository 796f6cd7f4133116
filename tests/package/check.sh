#!/bin/bash
# check.sh BUILD: packages a build, and uses snn as others will, outside the checkout: from the .deb, from the
# tarball, and through FetchContent. The packages are unpacked, not installed, so this needs no rights.
set -euo pipefail
build=$(realpath "$1")
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
cd "$folder"

cpack --config "$build/CPackConfig.cmake" -B . >/dev/null
dpkg-deb --extract snn_*.deb deb
mkdir tarball && tar -xzf snn-*.tar.gz -C tarball --strip-components 1
usr=$folder/deb/usr
PATH=$usr/bin:$PATH

echo "The commands"
snnc convert "$usr/share/doc/snn/models/flats.csv" --target Rent --quiet >/dev/null
snnrun train model.snn --epochs 2 --quiet >/dev/null
[[ $(snnrun predict <"$usr/share/doc/snn/models/flats_new.csv" | wc -l) == 4 ]]

echo "Their manual pages and completion"
for page in "$usr"/share/man/man?/*; do
    gunzip "$page"
    [[ -z $(groff -man -ww -z "${page%.gz}" 2>&1) ]]
done
grep -q 'the learning rate' "$usr/share/man/man1/snnrun.1"
# shellcheck source=tools/package/completion.bash
source "$usr/share/bash-completion/completions/snnrun"
completed() {
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _snn "$1" "${@: -1}" "${@: -2:1}"
    echo "${COMPREPLY[*]}"
}
[[ $(completed snnc con) == convert ]]
[[ $(completed snnrun train --epo) == --epochs ]]
[[ $(completed snnrun train --optimizer ad) == "adam adamw" ]]

echo "The shared library, through pkg-config"
library=$(find "$usr" -name libsnn.so.1)
needed=$(readelf --dynamic "$library" | sed -n 's/.*(NEEDED).*\[\(.*\)\.so.*/\1/p' | grep -v ^ld-linux | sort | xargs)
[[ $needed == "libc libm libutf8proc libz" ]]
read -ra flags < <(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs snn)
cc "$root/docs/examples/train.c" -o train "${flags[@]}"
LD_LIBRARY_PATH=${library%/*} ./train >/dev/null

echo "ONNX from C, through pkg-config"
read -ra flags < <(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs snn-exchange)
cc "$root/tests/package/exchange.c" -o exchange "${flags[@]}"
./exchange

mkdir user && cp "$root"/tests/package/{exchange.c,user.cpp} user && cp "$root/tests/package/user.cmake" user/CMakeLists.txt
build_and_run() {
    cmake -S user -B "$@" >/dev/null
    cmake --build "$1" --parallel "$(nproc)" >/dev/null
    "$1/with_snn"
    "$1/with_shared"
}

echo "C++, through find_package"
build_and_run found -DCMAKE_PREFIX_PATH="$folder/tarball"
found/with_exchange

echo "C++, through FetchContent"
git init --quiet --initial-branch main source
(cd "$root" && git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$folder/source")
git -C source add --all
git -C source -c user.name=test -c user.email=test@localhost commit --quiet --message snn
build_and_run fetched -DSNN_URL="file://$folder/source" -DSNN_CUDA=OFF -DCMAKE_BUILD_TYPE=Debug
