#!/bin/bash
# Fails if an #include goes against the direction of the layers. First proves, on a tree of its own, that it does.
set -euo pipefail

# What each folder may include, besides the system's headers and the public ones. The first match counts.
# Of kernels/, the formats see only the shared formulas.
rules='
runtime/include/
format/os/        format/os/
format/layers/    format/layers/ format/base/ kernels/[^/]*$
format/           format/ kernels/[^/]*$
kernels/          kernels/
runtime/          runtime/ format/ kernels/
tools/cli/        tools/ format/os/
tools/            tools/
docs/
'

# Prints each wrong include under the current folder, and fails if there is any.
check() {
    grep -rnE --include='*.[ch]' --include='*.cu' --include='*.cuh' --include='*.cpp' --include='*.inc' \
        '^\s*#\s*include\s*[<"]' format kernels runtime tools docs | awk -v rules="$rules" '
        function allows(file, header,    lines, words, count, line, i) {
            split(rules, lines, "\n")
            for (line = 1; line in lines; line++) {
                count = split(lines[line], words, " ")
                if (!count || index(file, words[1]) != 1)
                    continue
                for (i = 2; i <= count; i++)
                    if (header ~ "^" words[i])
                        return 1
                return 0
            }
        }
        {
            split($0, parts, /[<>"]/)
            header = parts[2]
            sub(/^(\.\/)+/, "", header)
            if (header ~ /\.\.\// || header ~ /^(format|kernels|runtime|tools|tests|docs)\// && !allows($0, header)) {
                print $0 "  <- against the direction of the layers"
                wrong = 1
            }
        }
        END { exit wrong }'
}

# expect passes|fails FILE LINE
expect() (
    tree=$(mktemp -d)
    trap 'rm -rf "$tree"' EXIT
    cd "$tree"
    mkdir -p format/os tools/cli kernels runtime/include tools docs
    echo "$3" >"$2"
    check >/dev/null && result=passes || result=fails
    [[ $result == "$1" ]] || { echo "the check of includes is broken: '$3' in $2 $result"; exit 1; }
)

expect passes runtime/a.c '#include "format/a.h"'
expect passes runtime/a.c '#include "kernels/a.h"'
expect passes format/a.c '#include <snn.h>'
expect fails format/a.c '#include "runtime/a.h"'
expect passes format/a.h '#include "kernels/a.h"'
expect fails format/a.h '#include "kernels/cpu/a.h"'
expect fails kernels/a.cuh '#  include <format/a.h>'
expect fails kernels/a.cu '#include "../format/a.h"'
expect fails runtime/a.c '#include "tools/a.h"'
expect fails runtime/a.c '#include "tests/a.h"'
expect fails runtime/include/a.h '#include "runtime/a.h"'
expect fails tools/a.c '#include "format/a.h"'
expect passes tools/cli/a.c '#include "format/os/a.h"'
expect fails tools/cli/a.c '#include "format/base/a.h"'
expect fails format/os/a.c '#include "format/base/a.h"'
expect fails docs/a.c '#include "runtime/a.h"'

cd "$(dirname "$0")/.."
check
