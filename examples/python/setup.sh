# shellcheck shell=bash
# Sourced by the scripts that need the Python package. It builds a wheel, installs it under build/, and sets `python`
# to an interpreter that imports it. The active Python's own packages are left as they are. POPGRAD_COMPILED_LIBRARY may
# name a popgrad::compiled that is already built.

# shellcheck source=examples/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../setup.sh"
need eigen boost

# The long tests need PyTorch too.
torch=()
[[ " $* " != *" long "* ]] || torch=('pytorch=*=cpu*')
python=python3
if ! "$python" -c "${torch:+import torch; }"'import jax, matplotlib, ml_dtypes, mypy, numpy, pip, pybind11, pytest, scikit_build_core, scipy, tqdm' 2>/dev/null; then
  python=$(python_env python python=3.12 jax 'jaxlib=*=cpu*' matplotlib-base ml_dtypes mypy numpy pip pybind11 pytest 'scikit-build-core>=1' scipy tqdm "${torch[@]}")/bin/python
fi

# The build directory stays, so that a second run compiles only what has changed.
package=$root/build/python
echo "Building the Python package in $package; the first time takes a few minutes." >&2
rm -rf "$package/wheel" "$package/site"
CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$cores} quietly "$python" -m pip wheel --no-build-isolation --no-deps --no-index \
  --config-settings "cmake.define.POPGRAD_COMPILED_LIBRARY=${POPGRAD_COMPILED_LIBRARY:-}" \
  --config-settings "build-dir=$package/{wheel_tag}" --wheel-dir "$package/wheel" "$root/examples/python"
quietly "$python" -m pip install --no-deps --no-index --target "$package/site" "$package"/wheel/popgrad-*.whl
export PYTHONPATH=$package/site${PYTHONPATH:+:$PYTHONPATH}
