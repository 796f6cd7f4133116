#!/bin/bash
# check.sh BUILD: makes a wheel from the source archive, installs it outside the checkout, and tests it there. The
# manual's C program links the library of BUILD. Needs the packages of .ci/requirements.txt.
set -euo pipefail
build=$(realpath "$1")
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
cd "$folder"

python3 -m build --quiet --no-isolation --outdir . -C cmake.define.SNN_CUDA=OFF "$root"
python3 -m pip install --quiet --root-user-action ignore --no-index --no-deps --target site snn-*-py3-none-*.whl
export PYTHONPATH=$folder/site${PYTHONPATH:+:$PYTHONPATH} PATH=$folder/site/bin:$PATH

echo "The libraries that it carries"
for file in libsnn.so snnc snnrun; do
    foreign=$(ldd "site/snn/lib/$file" | awk '/=>/ && !/site\/snn\/lib/ { sub(/\.so.*/, "", $1); print $1 }' | sort | xargs)
    [[ $foreign == "libc libm libz" ]]
done
for file in site/snn/lib/lib*.so.[0-9]; do
    grep -qi copyright "$file.copyright"
done
[[ $(snnrun --version) == *"$(python3 -c 'import snn; print(snn.__version__)')"* ]]

SCIPY_ARRAY_API=1 python3 -m pytest --quiet -rs -p no:cacheprovider "$root/tests/python"

for page in README.md docs/python.md; do
    echo "$page"
    "$root/tests/docs/run_page.sh" "$build" $page >page.log 2>&1 || { cat page.log; false; }
done
