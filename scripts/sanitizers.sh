# shellcheck shell=bash
# Builds with Clang's sanitizers, for scripts/sanitize and scripts/fuzz.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

install_missing "${test_packages[@]}" {clang,llvm}-$llvm lib{clang-rt,omp}-$llvm-dev
ignored=$PWD/tests/sanitized/unchecked.txt

export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
export LSAN_OPTIONS=print_suppressions=0

# Builds some targets in $build/NAME: build_sanitized NAME FLAGS TARGET...
# A library that is loaded later can throw an exception only if C++'s runtime was there at the start.
build_sanitized() {
  local folder=$build/$1 flags="-O1 -gline-tables-only -fno-omit-frame-pointer -w $2"
  shift 2
  say "Building in $folder/"
  cmake -S . -B "$folder" -Wno-unused-cli -DGRAPHRUN_TESTS=ON -DCMAKE_C_COMPILER=clang-$llvm \
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,--no-as-needed -l:libstdc++.so.6" \
    -DCMAKE_BUILD_TYPE=None -DPython_EXECUTABLE="$(realpath "$venv")/bin/python" \
    -DCMAKE_C_FLAGS="$flags -fsanitize-ignorelist=$ignored" >/dev/null
  cmake --build "$folder" --parallel "$jobs" --target "$@" >/dev/null
}

# The check of pointers is off, since it objects to NULL + 0, the end of an empty array.
# Globals that can be stripped would be registered twice, after the static library is linked.
build_with_asan() {
  local checks="-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=pointer-overflow"
  checks+=" -fno-sanitize-address-globals-dead-stripping"
  build_sanitized asan "$checks -fno-sanitize-recover=all -fsanitize-coverage-ignorelist=$ignored" "$@"
}

build_with_tsan() {
  build_sanitized tsan -fsanitize=thread "$@"
}
