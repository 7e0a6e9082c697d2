# shellcheck shell=bash disable=SC2034  # The scripts that source this file use its variables.
# Installs, builds and tests for the other scripts. All that it prints but test results goes to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${WSMODEL_BUILD_DIR:-$root/build}
venv=$build/venv

build_packages=(g++ cmake ninja-build libboost-dev libcli11-dev libeigen3-dev libfmt-dev libyaml-cpp-dev
  libz3-dev nlohmann-json3-dev)
test_packages=(libgtest-dev libgmock-dev libbenchmark-dev)

code_folders=(api base benchmarks calibrate cli codegen compiler formats include kernels model sim solver tests workflows)
# Other releases format and warn differently.
formatter=clang-format-14
# From this release on it skips the system's headers, which took most of its time.
linter=clang-tidy-22
analyzer=clang-tidy-14

# Usage: timed PHASE COMMAND...
timed() {
  local began=$SECONDS
  "${@:2}"
  echo "wsmodel: $1 took $((SECONDS - began)) s" >&2
}

install_packages() {
  # Elsewhere, CMake names whatever is missing.
  command -v dpkg-query >/dev/null || return 0
  mkdir -p "$build"
  # Scripts that are started together take turns with apt.
  (flock 9 && install_missing "$@") 9>"$build/.apt-lock"
}

install_missing() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "wsmodel: installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  # One unreachable package source fails the update, and need not stop the install.
  "${as_root[@]}" apt-get update -qq >&2 || true
  if ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2; then
    echo "wsmodel: cannot install them; run as root: apt-get install ${missing[*]}" >&2
    exit 3
  fi
}

install_python_packages() {
  install_packages python3 python3-venv
  mkdir -p "$build"
  (
    flock 9
    # The copy is made last, so an interrupted install starts again.
    cmp -s "$root/requirements.txt" "$venv/requirements.txt" && exit
    echo "wsmodel: installing Python packages in $venv"
    if ! { python3 -m venv --clear "$venv" && "$venv/bin/pip" install -q --no-compile -r "$root/requirements.txt"; }; then
      echo "wsmodel: cannot install them; they need Python 3.11 or later, and PyPI"
      exit 3
    fi
    cp "$root/requirements.txt" "$venv/"
  ) 9>"$build/.venv-lock" </dev/null >&2
}

# Usage: build_targets TARGET [CMAKE_OPTION...]
build_targets() {
  mkdir -p "$build"
  (
    flock 9 # Commands started together take turns to build.
    local log=$build/last-build.log
    if [[ ! -e $build/build.ninja || $# -gt 1 ]]; then
      cmake -S "$root" -B "$build" -G Ninja "${@:2}" >"$log" 2>&1 || { cat "$log" && exit 3; }
    fi
    [[ -e $build/wsmodel ]] || echo "wsmodel: building in $build, which takes a few minutes"
    cmake --build "$build" --target "$1" -j "$(nproc)" >"$log" 2>&1 || { cat "$log" && exit 3; }
  ) 9>"$build/.lock" </dev/null >&2
}

# Usage: run_cpp_tests [GTEST_FLAG...]      with no flag, on every core
run_cpp_tests() {
  # Not every toolkit has nvdisasm.
  local from_pip=("$venv"/lib/*/site-packages/nvidia/cu13/bin)
  local -x PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:${from_pip[0]}
  if (($# > 0)); then
    "$build/wsmodel_tests" "$@"
    return
  fi
  local count shard status=0 jobs=()
  count=$(nproc)
  # Tests on a GPU need it to themselves.
  if [[ -e /dev/nvidiactl ]]; then count=1; fi
  for ((shard = 0; shard < count; ++shard)); do
    GTEST_TOTAL_SHARDS=$count GTEST_SHARD_INDEX=$shard "$build/wsmodel_tests" >"$build/shard-$shard.log" 2>&1 &
    jobs+=($!)
  done
  for ((shard = 0; shard < count; ++shard)); do
    wait "${jobs[shard]}" || status=1
    cat "$build/shard-$shard.log"
  done
  return "$status"
}

# Usage: run_tidy PROGRAM CONFIG
run_tidy() {
  # Without a unity build, each file has its own flags on record.
  cmake -S "$root" -B "$build/lint" -G Ninja -DWSMODEL_TESTS=ON -DWSMODEL_UNITY=OFF >/dev/null
  install_packages python3
  find "${code_folders[@]}" -name '*.cpp' -print0 | xargs -0 python3 scripts/tidy.py "$1" "$2" "$build/lint"
}
