# shellcheck shell=bash disable=SC2034
# What ./dev installs, and how. No GPU driver's package is among them.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/lh/tools
# Without these, ccache passes over every file that uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
# And without this it reads the whole of one again for each file.
export CCACHE_INODECACHE=1
# Nor need it run the preprocessor before each compilation.
export CCACHE_DEPEND=1

build_packages=(cmake ninja-build ccache clang-22 lld-22 libyaml-cpp-dev nlohmann-json3-dev
  libcli11-dev libze-dev libze1 spirv-tools spirv-headers zlib1g-dev libopenblas0-pthread)
[ -n "${MLIR_DIR:-}" ] || build_packages+=(libmlir-22-dev mlir-22-tools llvm-22-dev)
packaging_packages=(dpkg-dev file patchelf python3-dev python3-pip python3-wheel)
fuzzing_packages=(libclang-rt-22-dev python3)
test_packages=(catch2 llvm-22-tools clang-format-22 clang-tidy-22 libclang-22-dev shellcheck python3-numpy
  python3-venv eslint node-typescript chromium opencl-c-headers python3-yaml python3-jsonschema procps pkgconf
  "${packaging_packages[@]}")
extended_packages=(slurm-wlm munge)
# From PyPI, since Debian 12 has no ruff.
python_linters=(ruff==0.17.8 mypy==2.5.0)
# What the Python package is built with, and what it needs to run.
nanobind_packages=(nanobind==3.1.0 nanobind-backend==1.0.0)
model_packages=(transformers pillow)

apt_options=()
is_available() { apt-cache "${apt_options[@]}" show "$1" 2>/dev/null | grep '^Version:' >/dev/null; }
is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

# Debian 12 has LLVM 22 in its security suite, which a minimal system does not list. This takes it
# from beside the machine's own mirror, and leaves the machine's list of sources as it is.
use_security_suite() {
  local mirror parts
  # shellcheck disable=SC2016 # apt expands this one
  mirror=$(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' | sed -n -E 's|(.*/debian)/? bookworm$|\1|p' | sed -n 1p)
  [ -n "$mirror" ] && [ ${#apt_options[@]} -eq 0 ] || return 1
  echo "dev: taking LLVM 22 from Debian's security suite, at $mirror-security" >&2
  parts=$(mktemp -d)
  chmod 755 "$parts"
  cp -r /etc/apt/sources.list.d/. "$parts" 2>/dev/null || true
  echo "deb $mirror-security bookworm-security main" >"$parts/lh-security.list"
  apt_options=(-o "Dir::Etc::SourceParts=$parts")
}

install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: there is no apt-get here, so the equivalents of these must be installed: $*" >&2
    echo "dev: conda-forge has an MLIR 22 as 'mlir=22'; point MLIR_DIR at its lib/cmake/mlir" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  echo "dev: installing ${missing[*]}" >&2
  if [ "$(id -u)" -ne 0 ]; then
    as_root=(sudo)
    command -v sudo >/dev/null || { echo "dev: that needs root, and there is no sudo" >&2; exit 3; }
  fi
  # One source that is out of reach need not stop the others.
  "${as_root[@]}" apt-get "${apt_options[@]}" -qq update >&2 || true
  if ! apt-cache "${apt_options[@]}" madison llvm-22 | grep . >/dev/null && use_security_suite; then
    "${as_root[@]}" apt-get "${apt_options[@]}" -qq update >&2 || true
  fi
  for package in "${missing[@]}"; do
    if ! is_available "$package"; then
      echo "dev: apt does not offer $package. Debian 12 has every package here; elsewhere," \
        "add the LLVM project's apt repository for LLVM 22, or set MLIR_DIR to an MLIR 22 of your own," \
        "such as conda-forge's 'mlir=22'. The archive from './dev package' needs neither." >&2
      exit 3
    fi
    # Debian 13 keeps the development files of these two in packages of their own.
    case $package in
      catch2) ! is_available libcatch2-dev || missing+=(libcatch2-dev) ;;
      spirv-tools) ! is_available spirv-tools-dev || missing+=(spirv-tools-dev) ;;
    esac
  done
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get "${apt_options[@]}" -qq install \
    --no-install-recommends "${missing[@]}" >&2
}

conda_client() { type -P micromamba mamba conda | head -n 1 || true; }

# fetch_from_conda PREFIX PACKAGE...
fetch_from_conda() {
  local prefix=$1 client
  shift
  [ "$(cat "$prefix/lh-packages" 2>/dev/null)" != "$*" ] || return 0
  client=$(conda_client)
  [ -n "$client" ] || { echo "$* come from conda-forge; install micromamba first" >&2; exit 3; }
  echo "fetching $* into $prefix" >&2
  "$client" create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2
  echo "$*" >"$prefix/lh-packages"
}

fetch_python_linters() {
  local prefix=$tools/linters
  [ "$(cat "$prefix/lh-packages" 2>/dev/null)" != "${python_linters[*]}" ] || return 0
  echo "dev: fetching ${python_linters[*]} into $prefix" >&2
  python3 -m venv --clear "$prefix"
  "$prefix/bin/pip" install --quiet --disable-pip-version-check "${python_linters[@]}" >&2
  echo "${python_linters[*]}" >"$prefix/lh-packages"
}

fetch_nanobind() {
  local prefix=$tools/nanobind
  [ "$(cat "$prefix/lh-packages" 2>/dev/null)" != "${nanobind_packages[*]}" ] || return 0
  echo "dev: fetching ${nanobind_packages[*]} into $prefix" >&2
  rm -rf "$prefix"
  # Under 'pip install', PYTHONPATH hides all but the build's own packages.
  env -u PYTHONPATH /usr/bin/python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    --target "$prefix" "${nanobind_packages[@]}" >&2
  echo "${nanobind_packages[*]}" >"$prefix/lh-packages"
}

# fetch_from_pypi PREFIX PACKAGE...: into the environment that is there.
fetch_from_pypi() {
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --no-compile "${@:2}" >&2
}

fetch_pytorch() {
  # The build with OpenBLAS is half the size of that with MKL.
  fetch_from_conda "$tools/pytorch" python=3.12 'pytorch=2.13=cpu_generic*' numpy pip
  fetch_from_pypi "$tools/pytorch" torch-mlir==20261001 nanobind-backend ml-dtypes pandas
}
