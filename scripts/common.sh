# shellcheck shell=bash disable=SC2034
# What the scripts share. Sourcing this file moves to the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(build-essential cmake pkg-config libxml2-dev libhwloc-dev libjansson-dev
  libxxhash-dev libzip-dev zlib1g-dev libcsv-dev opencl-c-headers)
full_packages=("${build_packages[@]}" libgdal-dev libhdf5-dev libdeflate-dev libopenmpi-dev
  python3-venv python3-dev)
test_packages=("${full_packages[@]}" time libcriterion-dev pocl-opencl-icd ocl-icd-libopencl1
  bitshuffle openmpi-bin)

export CC=${CC:-cc} # pip would take the compiler that built Python
llvm=22 # the version of Clang and its tools

build=${GRAPHRUN_BUILD_DIR:-build}
venv=$build/venv
dist=$build/dist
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

install_missing() (
  exec 9<scripts/common.sh && flock 9 # scripts that run side by side take turns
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
    apt-get -qq -o DPkg::Lock::Timeout=600 install --yes --no-install-recommends \
    "${missing[@]}" >/dev/null
)

# The arguments go to CMake.
configure() {
  cmake -S . -B "$build" --log-level=WARNING "$@"
}

compile() {
  say "Building in $build/"
  cmake --build "$build" --parallel "$jobs"
}

# The environment is made on first use.
venv_pip() {
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" --quiet --disable-pip-version-check "$@"
}

pip_install() {
  venv_pip install "$@"
}

# The arguments go to pip. An isolated build would compile everything again each time.
build_wheel() {
  say "Building the Python module in $dist/"
  pip_install scikit-build-core numpy
  rm -f "$dist"/*.whl
  CMAKE_BUILD_PARALLEL_LEVEL=$jobs venv_pip wheel . --no-deps --wheel-dir "$dist" \
    --no-build-isolation --config-settings=build-dir="$build/module" "$@"
}

# With what its tests need. It replaces an earlier build, though that has the same version.
install_wheel() {
  local wheels=("$dist"/*.whl)
  pip_install --force-reinstall --no-deps "${wheels[0]}"
  pip_install "${wheels[0]}[test]"
}
