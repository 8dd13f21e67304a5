#!/usr/bin/env bash
# Usage: install-relocatable.sh BUILD PREFIX
#
# Installs lh with every library but glibc and the drivers, a linker and a Level Zero loader. It runs
# wherever the folder is moved.
set -euo pipefail

[ $# -eq 2 ] || { echo "usage: $0 BUILD PREFIX" >&2; exit 2; }
build=$1 prefix=$2
private=$prefix/lib/lh
cmake --install "$build" --prefix "$prefix" --strip >/dev/null

# carry FILE NAME: with the notice of the package that it is from.
carry() {
  local package
  install -m 755 "$1" "$private/$2"
  package=$(dpkg -S "*/$(basename "$(readlink -f "$1")")" 2>/dev/null | head -n 1 | cut -d: -f1) || true
  [ ! -f "/usr/share/doc/$package/copyright" ] ||
    install -D -m 644 "/usr/share/doc/$package/copyright" "$prefix/share/doc/lh/third-party/$package"
}

linker=$("$build/bin/lh" doctor | awk '$1 == "ok" && $2 == "linker" {print $3}')
loader=$(PATH=$PATH:/sbin ldconfig -p | awk '$1 == "libze_loader.so.1" && !seen++ {print $NF}')
carry "$linker" ld.lld
carry "$loader" libze_loader.so.1
glibc='^(libc|libm|libdl|libpthread|librt|libresolv|libutil)\.so|ld-linux'
ldd "$build/bin/lh" "$build/lib/lh/libze_xesim.so" "$linker" "$loader" |
  awk -v glibc="$glibc" '$2 == "=>" && $1 !~ glibc && !seen[$1]++ {print $3, $1}' |
  while read -r path library; do carry "$path" "$library"; done

# shellcheck disable=SC2016 # the dynamic loader expands these
patchelf --set-rpath '$ORIGIN/../lib/lh' "$prefix/bin/lh" && patchelf --set-rpath '$ORIGIN:$ORIGIN/lh' "$private"/*
