#!/usr/bin/env bash
# Usage: lint.sh [--format] [FILE...]
#
# Checks the formatting and lint of those files, or of all code. clang-tidy needs a build folder
# that is configured with the tests. With --format, formats the C++ instead.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/..
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

format=false
if [ "${1:-}" = --format ]; then
  format=true
  shift
fi
files=()
for file in "$@"; do
  files+=("$(realpath -e --relative-to "$root" "$file")")
done
cd "$root"
if [ $# -eq 0 ]; then
  mapfile -t files < <(find . \( -path './build*' -o -path ./results -o -path './.*' \) -prune -o -type f -printf '%P\n' | sort)
  files+=(.ci/run)
fi

cpp=() tidied=() shell=() python=() typed=() javascript=()
for file in "${files[@]}"; do
  case $file in
    cmake/*.cpp | cmake/*.h) cpp+=("$file") ;;
    *.cpp | *.h) cpp+=("$file") tidied+=("$file") ;;
    *.sh | dev | .ci/run | scripts/lh-*) shell+=("$file") ;;
    test/*.py) python+=("$file") ;;
    *.py) python+=("$file") typed+=("$file") ;;
    *.js) javascript+=("$file") ;;
  esac
done

if $format; then
  [ ${#cpp[@]} -eq 0 ] || clang-format-22 -i "${cpp[@]}"
  exit
fi

failed=0
# check LIST COMMAND...: on the files of that list, if it has any. A failure does not stop the others.
check() {
  local -n list=$1
  [ ${#list[@]} -eq 0 ] || "${@:2}" "${list[@]}" || failed=1
}

echo "lint: clang-format, shellcheck, ruff, mypy, eslint, tsc"
[ ${#python[@]} -eq 0 ] || fetch_python_linters
check cpp clang-format-22 --dry-run --Werror
check shell shellcheck -x
check python "$tools/linters/bin/ruff" check --quiet
check typed "$tools/linters/bin/mypy" --no-error-summary
# Debian's Node packages lie where only Debian's own Node looks by itself.
export NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs
check javascript /usr/bin/eslint --format unix
check javascript /usr/bin/tsc --allowJs --checkJs --noEmit --strict --target es2020 --typeRoots src/report
check tidied python3 scripts/tidy.py build
exit $failed
