# shellcheck shell=bash
# What the scripts share. Sourcing this file moves to the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(build-essential cmake pkg-config libxml2-dev libhwloc-dev libjansson-dev
  libxxhash-dev libzip-dev zlib1g-dev opencl-c-headers)
test_packages=("${build_packages[@]}" libgdal-dev time libcriterion-dev python3-venv python3-dev
  pocl-opencl-icd ocl-icd-libopencl1 libhdf5-dev libdeflate-dev bitshuffle)
lint_packages=("${test_packages[@]}" clang-format clang-tidy libomp-dev)

build=${GRAPHRUN_BUILD_DIR:-build}
venv=$build/venv
jobs=${GRAPHRUN_JOBS:-$(nproc)}

say() {
  printf '==> %s\n' "$*"
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$1" 2>/dev/null) == installed* ]]
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_missing() {
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu, so these packages are taken to be present: $*"
    return
  fi
  local package missing=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    say "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
    return 1
  fi
  say "Installing with apt: ${missing[*]}"
  as_root apt-get -qq update || say "Some package lists could not be updated; trying anyway"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --yes --no-install-recommends "${missing[@]}"
}

# The arguments go to CMake.
configure() {
  cmake -S . -B "$build" --log-level=WARNING "$@"
}

compile() {
  say "Building in $build/"
  cmake --build "$build" --parallel "$jobs"
}

# The arguments go to pip. The environment is made on first use.
pip_install() {
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}
