#!/bin/bash
# run_page.sh BUILD PAGE: runs the commands that a page of the manual shows, in order, in an empty folder that has
# the checkout's models/. They are the lines of `sh` blocks and the `$ ` lines of `console` blocks. `bash` blocks
# are for what a test cannot run, such as the tests.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$(realpath "$1")/bin:$PATH

commands=$(awk '
    /^```/ { kind = substr($0, 4); next }
    kind == "sh" { print }
    kind == "console" && /^\$ / { print substr($0, 3) }' "$root/$2")
[[ -n $commands ]] || { echo "$2 shows no commands"; exit 1; }

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
ln -s "$root/models" models
bash -eux -c "$commands" </dev/null
