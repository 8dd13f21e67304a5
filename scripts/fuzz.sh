#!/usr/bin/env bash
# Usage: fuzz.sh BUILD SECONDS [PARSER...]
#
# Runs the fuzzers side by side. Their corpora and findings stay in BUILD/corpus.
set -euo pipefail
source=$(dirname "$(readlink -f "$0")")/..
build=$1 seconds=$2
shift 2
[ $# -gt 0 ] || set -- expression set npy config manifest journal results

seed() {
  local stored=$source/test/formats/v1
  case $1 in
    expression) sed -n -E 's/^ *(holds|default|choices|when): "?([^"]*)"?$/\2/p' "$source"/schedules/*.yaml | split -l 1 - "$2/seed-" ;;
    set) printf '%s\n' 'workload.sizes=[64, 64, 64]' 'sweep.grid.workload.m={from: 1, to: 9, times: 2}' 'params.k_tile=16' \
      'cases=[{name: a, workload: {dynamic: [m], post_ops: [{scale: 2}]}}]' 'arch={extends: b580}' | split -l 1 - "$2/seed-" ;;
    npy) printf '\x93NUMPY\x01\x00\x3a\x00%s\n%024d' "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)}" 0 >"$2/seed" ;;
    config) cp "$source"/{configs,templates}/*.yaml "$2"
      { cat "$stored/config.yaml"; printf '\0'; cat "$stored/schedule.yaml"; } >"$2/seed" ;;
    manifest) cp "$stored/bundle/manifest.json" "$2/seed"; cp "$stored/dynamic-bundle/manifest.json" "$2" ;;
    journal) python3 -c 'import json, sys; print(json.dumps(json.load(sys.stdin)["points"][0]))' <"$stored/results.json" >"$2/seed" ;;
    results) cp "$stored/results.json" "$2" ;;
    *) echo "there is no fuzzer for '$1'" >&2; exit 2 ;;
  esac
}

declare -A running
for parser in "$@"; do
  corpus=$build/corpus/$parser
  mkdir -p "$corpus"
  seed "$parser" "$corpus"
  LH_FUZZ_PARSER=$parser "$build/bin/lh-fuzz" -max_total_time="$seconds" -timeout=60 -max_len=16384 \
    -artifact_prefix="$corpus-" "$corpus" >"$corpus.log" 2>&1 &
  running[$parser]=$!
done
failed=0
for parser in "$@"; do
  wait "${running[$parser]}" || failed=1
  echo "$parser: $(tail -n 1 "$build/corpus/$parser.log")"
done
exit $failed
