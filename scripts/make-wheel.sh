#!/usr/bin/env bash
# Usage: make-wheel.sh BUILD FOLDER
#
# Writes the Python package's wheel into FOLDER. It holds a whole installation, in lh/_prefix.
set -euo pipefail

[ $# -eq 2 ] || { echo "usage: $0 BUILD FOLDER" >&2; exit 2; }
build=$1 folder=$2
version=$("$build/bin/lh-exec" --version | cut -d' ' -f2)
name=lh_mlir_kernels-$version
tag=cp310-abi3-manylinux_$(getconf GNU_LIBC_VERSION | cut -d' ' -f2 | tr . _)_$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

tar -C "$build/python" --dereference --exclude=_prefix --exclude=__pycache__ -cf - lh "$name.dist-info" | tar -C "$stage" -xf -
"$(dirname "$0")/install-relocatable.sh" "$build" "$stage/lh/_prefix"
# A wheel has no links, and makes its own scripts.
rm "$stage/lh/_prefix/bin/mlir-gen"
printf 'Wheel-Version: 1.0\nGenerator: lh\nRoot-Is-Purelib: false\nTag: %s\n' "$tag" >"$stage/$name.dist-info/WHEEL"

mkdir -p "$folder"
# Under 'pip install', PYTHONPATH hides the system's packages.
env -u PYTHONPATH /usr/bin/python3 -m wheel pack --dest-dir "$folder" "$stage" >&2
echo "$folder/$name-$tag.whl"
