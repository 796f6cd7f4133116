#!/bin/bash
# references.sh BUILD PAGE...: fails if a page names what does not exist: a link's file or heading, a source file, a
# function, a command or a flag. Also if a folder is on no page, or elsewhere.txt lists a command that no page shows.
# shellcheck disable=SC2016
set -euo pipefail
bin=$(realpath "$1")/bin
shift
cd "$(dirname "$0")/../.."

sources=(format kernels runtime tools tests docs models .ci)
# Names that are the reader's or another program's.
foreign=' --x --no-x --mca --bind-to --default-stream cudaMallocHost cudaMemcpy '
foreign+='model_predict_f64 policy_predict RENT_INPUT_DECIMALS RENT_OUTPUT_DECIMALS model.h policy.c digits.c '
failures=0

wrong() {
    echo "$page: $*"
    failures=$((failures + 1))
}

# The text outside blocks.
prose() {
    sed '/^ *```/,/^ *```/d' "$1"
}

anchors() {
    prose "$1" | sed -n 's/^#\+ //p' | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
}

check_link() {
    local file=${1%%#*} anchor=
    [[ $1 != *#* ]] || anchor=${1#*#}
    [[ $file ]] && file=$(dirname "$page")/$file || file=$page
    if [[ ! -e $file ]]; then
        wrong "there is no $file"
    elif [[ $anchor ]] && ! grep -qxF -- "$anchor" <(anchors "$file"); then
        wrong "$file has no heading #$anchor"
    fi
}

# check_flags TEXT KNOWN
check_flags() {
    local rest=" $1"
    while [[ $rest =~ \ \[?(--[a-z-]+)(.*) ]]; do
        local flag=${BASH_REMATCH[1]}
        rest=${BASH_REMATCH[2]}
        [[ "$2$foreign" =~ [\ \"](${flag}|${flag/--no-/--})[^a-z-] ]] || wrong "\`$1\`: there is no $flag"
    done
}

check_span() {
    if [[ $1 =~ ^(snnc|snnrun)(-mpi)?\ ([a-z]+) ]]; then
        local call="${BASH_REMATCH[1]} ${BASH_REMATCH[3]}"
        if [[ ${help[$call]:-} ]]; then check_flags "$1" "${help[$call]}"; else wrong "there is no $call"; fi
    elif [[ $1 == --* ]]; then
        check_flags "$1" "$all_flags"
    elif [[ $1 =~ ^([a-z][A-Za-z0-9_]*)\(\)$ && $1 != *NAME* ]]; then # NAME is the reader's to choose
        [[ "$functions$foreign" == *" ${BASH_REMATCH[1]} "* ]] || wrong "there is no $1"
    elif [[ $1 =~ ^(format|kernels|runtime|tools|tests|docs|models|\.ci)/[a-z0-9_./-]*( |$) ]]; then
        [[ -e ${1%% *} ]] || wrong "there is no ${1%% *}"
    elif [[ $1 =~ ^[a-z][a-z0-9_/]*\.(c|h|cu|cuh|py|sh)$ ]]; then
        [[ $files == *"/$1 "* || $foreign == *" $1 "* ]] || wrong "there is no $1"
    fi
}

declare -A help
for tool in snnc snnrun; do
    for name in $("$bin/$tool" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
        help[$tool $name]=$("$bin/$tool" "$name" --help | sed 's/\[no-]//')
    done
done
# snnrun-mpi may not have been built.
all_flags="${help[*]} $(grep -oh '"--[a-z-]*"' tools/bench/*.py | xargs) "
all_flags+=$(grep -oh 'name = "[a-z-]*"' tools/snnrun-mpi/*.c | sed 's/name = "/ --/')
files=$(find "${sources[@]}" -type f -printf '%p ')
functions=" $(grep -rIohE --exclude='*.md' --exclude='*.sh' '\w+\(' "${sources[@]}" | sort -u | tr '(\n' '  ')"

for page; do
    while read -r link; do
        check_link "$link"
    done < <(prose "$page" | grep -o '\]([^):]*)' | sed 's/^..//; s/.$//')
    while read -r span; do
        check_span "$span"
    done < <(prose "$page" | grep -o '`[^`]*`' | tr -d '`' | sort -u)
    [[ $page != docs/* ]] || grep -qF "($page)" README.md || wrong "the README does not list it"
done

page=docs/architecture.md
for folder in format/*/ kernels/*/ runtime/*/ tools/*/; do
    grep -qF "\`${folder%/}\`" $page || wrong "it does not list $folder"
done
page=docs/internals/testing.md
for folder in tests/*/; do
    grep -q "^| .*\`$(basename "$folder")\`.* | " $page || wrong "it does not list $folder"
done

page=tests/docs/elsewhere.txt
while read -r step command; do
    grep -q "^step_$step()" .ci/run || wrong ".ci/run has no step $step"
    grep -qxF -- "$command" <(sed 's/  *#.*//' "$@") || wrong "no page shows $command"
done < <(grep '^[a-z]' $page)

((failures == 0))
