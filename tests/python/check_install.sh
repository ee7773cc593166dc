#!/usr/bin/env bash
# Installs the package into a new virtual environment, and runs a model on the GPU there, away from the checkout.
#
#   ./dev exec tests/python/check_install.sh wheel   a wheel of the working tree
#   ./dev exec tests/python/check_install.sh git     the last commit, by its URL
#
# PYTHON names the interpreter.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
"${PYTHON:-python}" -m venv venv
# The same compiler as ./dev build, so that its cache serves this too.
export CXX=${CXX:-c++} CMAKE_CXX_COMPILER_LAUNCHER=ccache

case ${1:-} in
wheel)
    venv/bin/pip wheel --quiet --no-deps --config-settings build-dir=build-wheel "$root"
    rm -rf "$root/build-wheel"
    du -h ./*.whl
    venv/bin/pip install --quiet ./*.whl
    ;;
git)
    CMAKE_PREFIX_PATH=$(realpath "$root/.env") CCACHE_BASEDIR=$work TMPDIR=$work venv/bin/pip install --quiet \
        --config-settings build-dir=build "git+file://$root@$(git -C "$root" rev-parse HEAD)"
    ;;
*) echo "usage: check_install.sh wheel|git" >&2 && exit 2 ;;
esac

package=$(echo "$work"/venv/lib/*/site-packages/tessera)
test -f "$package/_native.pyi"
if ldd "$package"/_native*.so | awk '$2 == "=>" { print $3 }' | grep -Ev "^($package|(/usr)?/lib)"; then
    echo "these libraries are neither carried nor the system's" >&2 && exit 1
fi
printf '7767517\n2 2\nInput in 0 1 x\nReLU relu 1 1 x y\n' >relu.param
touch relu.bin
venv/bin/python -c '
import tessera
assert tessera.Model("relu.param", gpu=0)([-1, 2]).tolist() == [0, 2]
print("tessera", tessera.__version__, "ran on", tessera.get_gpu_info(0).device_name())'
