#!/usr/bin/env bash
# Checks the formatting and lint of all code; clang-tidy needs a build with the tests.
# With --format, formats the C++ instead.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t sources < <(find src test examples benchmarks -name '*.cpp' | sort)
mapfile -t headers < <(find src test -name '*.h' | sort)
if [ "${1:-}" = --format ]; then
  exec clang-format-22 -i "${sources[@]}" "${headers[@]}"
fi

echo "lint: clang-format, shellcheck, flake8, eslint, tsc"
clang-format-22 --dry-run --Werror "${sources[@]}" "${headers[@]}"
shellcheck -x dev .ci/run scripts/*.sh scripts/lh-qualify
/usr/bin/flake8 --max-line-length 120 test
# Debian's Node packages lie where only Debian's own Node looks by itself.
export NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs
/usr/bin/eslint --format unix src/report/page.js
/usr/bin/tsc --allowJs --checkJs --noEmit --strict --target es2020 --typeRoots src/report src/report/page.js

echo "lint: clang-tidy on ${#sources[@]} files"
printf '%s\n' "${sources[@]}" | xargs -P "$(nproc)" -n 1 clang-tidy-22 -p build --quiet
