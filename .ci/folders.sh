#!/bin/bash
# Checks the library's folders, by the symbols of the objects in the given build folder and by their files: no cycle of
# calls, no call upward, no header of the system outside format/os, and no folder of more than 30 files. A subfolder is a
# folder of its own. First proves, on a tree of its own, that it catches each fault.
set -euo pipefail

# Folders from the lowest level to the highest. A name stands for its subfolders too, unless they have their own place.
# A folder may call those of its level and below, as long as the calls form no cycle.
levels='
format/os
format/base
format/container
format/layers format/model format/net format/edit
format/read format/arrow format/guess format/dataset format/fit
kernels
runtime/plan runtime/backend
runtime/cpu runtime/cuda
runtime/device runtime/settings runtime/predict runtime/input runtime/evaluate runtime/train runtime/profile runtime/sweep runtime/exchange
'
most_files=30
iso_headers='assert|ctype|errno|fenv|float|inttypes|limits|math|std(align|arg|atomic|bool|def|int|io|lib|noreturn)|string'
other_headers='snn|zlib|utf8proc|jansson|onnx\.pb-c|cuda\w*|immintrin|xmmintrin|arm_neon|wasm_simd128'

# Prints "CALLER CALLEE SYMBOL" for each call between folders. The objects are those of the sources that exist now, by
# the build's own list. Code that the build generates lies in no folder of the library.
calls() {
    sed -nE 's,^ *"directory": "(.*)"\,$,\1,p; s,^ *"command": .* -o (\S+\.o) -c (\S+)"\,?$,\1 \2,p' "$1/compile_commands.json" |
        paste -s -d ' \n' | while read -r directory object source; do
        source=${source#"$PWD"/}
        [[ $source =~ ^(format|kernels|runtime)/ && $object =~ snn_(objects|exchange)\.dir|^fixture ]] || continue
        [[ -e $directory/$object ]] || directory=$1
        nm --portability --extern-only "$directory/$object" | sed "s,^,${source%/*} ," || exit
    done | awk '
        $3 == "U" { uses[$1 " " $2] = 1; next }
        { home[$2] = $1 }
        END {
            for (use in uses) {
                split(use, words, " ")
                if (words[2] in home && home[words[2]] != words[1])
                    print words[1], home[words[2]], words[2]
            }
        }' | sort
}

# Reads calls, and prints those that point upward or lie on a cycle.
wrong_calls() {
    awk -v levels="$levels" '
        function level_of(folder) {
            while (!(folder in level) && sub(/\/[^\/]*$/, "", folder))
                continue
            return level[folder]
        }
        BEGIN {
            for (count = split(levels, lines, "\n"); count; count--)
                for (i = split(lines[count], names, " "); i; i--)
                    level[names[i]] = count
        }
        { symbols[$1, $2] = symbols[$1, $2] " " $3; folders[$1]; folders[$2] }
        END {
            for (pair in symbols) {
                split(pair, ends, SUBSEP)
                if (level_of(ends[1]) < level_of(ends[2]))
                    print ends[1] " calls up into " ends[2] ":" symbols[pair]
                else
                    reaches[pair]
            }
            for (via in folders)
                for (from in folders)
                    for (to in folders)
                        if ((from, via) in reaches && (via, to) in reaches)
                            reaches[from, to]
            for (pair in symbols) {
                split(pair, ends, SUBSEP)
                if (pair in reaches && (ends[2], ends[1]) in reaches)
                    print ends[1] " is on a cycle with " ends[2] ":" symbols[pair]
            }
        }' | sort
}

system_headers() {
    grep -rnE '^\s*#\s*(include\s*<|define\s+_\w+_SOURCE)' --exclude-dir=os format kernels runtime |
        grep -vE "<($iso_headers|$other_headers)\.h>" | sed 's/$/  <- belongs in format\/os/' || true
}

# A back end may not even include what stands above it.
upward_includes() {
    grep -rnE '^\s*#\s*include\s*"runtime/(input|train|predict|evaluate|profile|sweep)/' runtime/cpu runtime/cuda |
        sed 's/$/  <- stands above the back ends/' || true
}

crowded_folders() {
    find format kernels runtime -type f -printf '%h\n' | sort | uniq -c |
        awk -v most=$most_files '$1 > most { print $2 " has " $1 " files, more than " most }'
}

check() {
    calls "$1" | wrong_calls
    system_headers
    upward_includes
    crowded_folders
}

# expect WORDS FILE=TEXT...: a tree with these files has a fault that is reported in WORDS, or none if WORDS is empty.
expect() (
    tree=$(mktemp -d)
    trap 'rm -rf "$tree"' EXIT
    cd "$tree"
    mkdir -p format kernels runtime/cpu runtime/cuda
    touch compile_commands.json
    for file in "${@:2}"; do
        path=${file%%=*}
        mkdir -p "${path%/*}" "fixture/${path%/*}"
        echo "${file#*=}" >"$path"
        [[ $path == *.c ]] || continue
        cc -c "$path" -o "fixture/$path.o"
        printf '"directory": "%s",\n"command": "cc -o %s -c %s",\n' "$PWD" "fixture/$path.o" "$PWD/$path" >>compile_commands.json
    done
    found=$(check .)
    [[ $1 && $found == *"$1"* || ! $1 && ! $found ]] || { echo "the check of folders is broken: '$found' for '$1'"; exit 1; }
)

leaf='int a(void) { return 0; }'
a_calls_b='int b(void); int a(void) { return b(); }'
b_calls_a='int a(void); int b(void) { return a(); }'
expect '' "format/os/a.c=$leaf" "runtime/train/b.c=$b_calls_a" 'format/os/a.h=#include <unistd.h>' format/base/{1..30}.h=
expect 'format/os calls up into format/base' "format/base/a.c=$leaf" "format/os/b.c=$b_calls_a"
expect 'calls up into runtime/train/ranks' "runtime/train/ranks/a.c=$leaf" "runtime/cuda/wide/b.c=$b_calls_a"
expect 'is on a cycle' "runtime/train/a.c=$a_calls_b" "runtime/train/ranks/b.c=$b_calls_a"
expect 'is on a cycle' "runtime/train/a.c=$a_calls_b" 'runtime/sweep/b.c=int c(void); int b(void) { return c(); }' \
    'runtime/profile/c.c=int a(void); int c(void) { return a(); }'
expect 'belongs in format/os' 'runtime/cpu/a.h=#include <pthread.h>'
expect 'belongs in format/os' 'kernels/a.h=#define _GNU_SOURCE'
expect 'stands above' 'runtime/cuda/a.h=#include "runtime/train/trainer.h"'
expect 'has 31 files' format/base/{1..31}.h=

build=$(realpath "$1")
cd "$(dirname "$0")/.."
if ! all=$(calls "$build") || [[ ! $all ]]; then
    echo "$build lacks objects of the library: build it first"
    exit 1
fi
! check "$build" | grep .
