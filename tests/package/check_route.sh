#!/usr/bin/env bash
# Builds the small apps in app/ as an outside project would, and runs them on the GPU.
#
#   check_route.sh installed BUILD_FOLDER [CLIENT.cpp]   find_package, after cmake --install
#   check_route.sh archive BUILD_FOLDER                  find_package and pkg-config, on the unpacked CPack archive
#   check_route.sh fetched BUILD_FOLDER                  FetchContent of the last commit, as a static library
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
route=$1 build=$(realpath "$2")
work=$build/package/$route
prefix=$work/prefix
rm -rf "$work"
mkdir -p "$prefix"

build_and_run() {
    local folder=$work/$1
    shift
    cmake -S "$here/app" -B "$folder" --log-level=WARNING "$@"
    cmake --build "$folder" --parallel "$(getconf _NPROCESSORS_ONLN)"
    "$folder/app"
    "$folder/app_in_c"
}

case $route in
installed)
    cmake --install "$build" --prefix "$prefix" >/dev/null
    build_and_run app -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_BUILD_TYPE=Release -DCLIENT="${3:-}"
    ;;
archive)
    cpack --config "$build/CPackConfig.cmake" -B "$work"
    tar -xf "$work"/tessera-*.tar.gz -C "$prefix" --strip-components 1
    build_and_run app -DCMAKE_PREFIX_PATH="$prefix"

    library=$(echo "$prefix"/lib*/libncnn.so)
    read -ra flags < <(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs ncnn)
    "${CC:-cc}" "$here/app/app_in_c.c" "${flags[@]}" -Wl,-rpath,"${library%/*}" -o "$work/by_pkg_config"
    "$work/by_pkg_config"

    none() { if grep -Ev "$2"; then echo "$1" >&2 && exit 1; fi; }
    ldd "$library" | awk '$2 == "=>" { print $3 }' | none "these are neither carried nor the system's" "^($prefix|(/usr)?/lib)"
    nm -DC --defined-only "$library" | none "these are exported, and not API" ' (ncnn::|ncnn_)'

    # With no driver, the same app runs on the CPU.
    VK_DRIVER_FILES=$work/none.json "$work/app/app" cpu
    ;;
fetched)
    repository=$(git -C "$here" rev-parse --show-toplevel)
    dependencies=$(realpath -m "$repository/.env")
    build_and_run app -DREPOSITORY="file://$repository" -DCOMMIT="$(git -C "$here" rev-parse HEAD)" \
        -DCMAKE_PREFIX_PATH="$dependencies" -DCMAKE_BUILD_TYPE=None
    # The app installs the static library too, which gives a package of its own.
    cmake --install "$work/app" --prefix "$prefix" >/dev/null
    build_and_run again -DCMAKE_PREFIX_PATH="$prefix;$dependencies"
    ;;
*) echo "unknown route: $route" >&2 && exit 2 ;;
esac
