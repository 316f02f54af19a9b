# shellcheck shell=bash
# Sourced by the run scripts. It finds out what is missing, says so, and installs just that: into the active conda
# environment if there is one, and otherwise from Debian. Where it can do neither, it prints what to install.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cores=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
conda_tool=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -n "${CONDA_PREFIX:-}" ]; then
  export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$CONDA_PREFIX
fi

# Prints the Debian package and the conda-forge package of a dependency.
packages_of() {
  case $1 in
    compiler) echo g++ cxx-compiler ;;
    eigen) echo libeigen3-dev eigen ;;
    boost) echo libboost-dev libboost-devel ;;
    mpfi) echo libmpfi-dev mpfi ;;
    ginac) echo libginac-dev "(none)" ;;
    mpi) echo libopenmpi-dev openmpi ;;
    blas) echo libopenblas-dev openblas ;;
    clang) echo clang clangxx ;;
    clang-format) echo clang-format clang-tools ;;
    *) echo "$1" "$1" ;;
  esac
}

# Whether CMake, which is what will look for a library later, accepts the given commands.
cmake_accepts() {
  local probe status=0
  probe=$(mktemp -d)
  printf 'cmake_minimum_required(VERSION 3.25)\nproject(probe CXX)\n%s\n' "$1" >"$probe/CMakeLists.txt"
  cmake_said=$(cmake -S "$probe" -B "$probe/build" 2>&1) || status=1
  rm -rf "$probe"
  return $status
}

is_present() {
  case $1 in
    compiler) command -v "${CXX:-c++}" >/dev/null ;;
    clang) command -v clang++ >/dev/null ;;
    eigen) cmake_accepts 'find_package(Eigen3 CONFIG REQUIRED)' ;;
    boost) cmake_accepts 'find_package(Boost 1.74 CONFIG REQUIRED)' ;;
    catch2) cmake_accepts 'find_package(Catch2 CONFIG REQUIRED)' ;;
    mpfi) cmake_accepts $'find_path(HEADER mpfi.h REQUIRED)\nfind_library(LIBRARY mpfi REQUIRED)' ;;
    ginac) cmake_accepts $'find_path(HEADER ginac/ginac.h REQUIRED)\nfind_library(LIBRARY ginac REQUIRED)' ;;
    mpi) command -v mpirun >/dev/null && cmake_accepts 'find_package(MPI REQUIRED)' ;;
    blas) cmake_accepts $'set(BLA_VENDOR OpenBLAS)\nfind_package(BLAS REQUIRED)' ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

install_missing() {
  local name pair debian=() conda=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for name; do
    is_present "$name" && continue
    read -ra pair <<<"$(packages_of "$name")"
    debian+=("${pair[0]}")
    conda+=("${pair[1]}")
  done
  [ ${#debian[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")

  if [ -n "${CONDA_PREFIX:-}" ] && [ -n "$conda_tool" ]; then
    echo "Installing from conda-forge into $CONDA_PREFIX: ${conda[*]}"
    "$conda_tool" install --yes --quiet --prefix "$CONDA_PREFIX" --override-channels -c conda-forge "${conda[@]}" && return
  elif command -v apt-get >/dev/null && command -v "${as_root[0]}" >/dev/null; then
    echo "Installing with apt-get: ${debian[*]}"
    "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -qq -y "${debian[@]}" >/dev/null && return
  fi
  echo "Some packages are missing, and this script cannot install them. Install one of these sets and run it again:"
  echo "  Debian or Ubuntu: ${debian[*]}"
  echo "  conda-forge:      ${conda[*]}"
  exit 1
} >&2

# usage: need DEPENDENCY...
need() {
  # Libraries are looked for with these tools, so they come first.
  install_missing compiler make cmake
  if ! cmake_accepts ''; then
    echo "popgrad needs CMake 3.25 or later and a working C++17 compiler. CMake says:" >&2
    echo "$cmake_said" >&2
    exit 1
  fi
  install_missing "$@"
}

# usage: want_from_debian DEPENDENCY...   For what conda-forge lacks. Without it, the tests that need it are skipped.
want_from_debian() {
  (CONDA_PREFIX='' install_missing "$@") || echo "Going on without: $*" >&2
}

# usage: python_env NAME PACKAGE...   Prints the prefix of a conda-forge environment under build/ with those packages.
python_env() {
  local prefix=$root/build/environments/$1
  shift
  if [ "$(cat "$prefix/packages.txt" 2>/dev/null)" != "$*" ]; then
    if [ -z "$conda_tool" ]; then
      echo "These packages are missing, and there is no micromamba, mamba or conda to install them with: $*"
      exit 1
    fi
    echo "Installing from conda-forge into $prefix: $*"
    rm -rf "$prefix"
    "$conda_tool" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" || exit 1
    echo "$*" >"$prefix/packages.txt"
  fi >&2
  echo "$prefix"
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}
