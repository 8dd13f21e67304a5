#!/usr/bin/env bash
# Usage: make-archive.sh BUILD FOLDER
#
# Writes FOLDER/lh-VERSION-linux-x86_64.tar.gz, which runs wherever it is unpacked.
set -euo pipefail

[ $# -eq 2 ] || { echo "usage: $0 BUILD FOLDER" >&2; exit 2; }
build=$1 folder=$2
name=lh-$("$build/bin/lh-exec" --version | cut -d' ' -f2)-linux-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
"$(dirname "$0")/install-relocatable.sh" "$build" "$stage/$name"

mkdir -p "$folder"
tar -C "$stage" --owner=0 --group=0 -cf - "$name" | gzip -3 >"$folder/$name.tar.gz"
echo "$folder/$name.tar.gz"
