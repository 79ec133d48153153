#!/usr/bin/env bash
# usage: recipes.sh tree|deb BUILD_FOLDER
#        recipes.sh debug|fetch
# Takes Stickler as a user would, and tries the examples with it, outside the checkout. `fetch` builds the checkout's
# last commit from scratch, so it is no part of `./dev test`.
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix="$scratch/moved to here"
cp -r "$source/examples" "$scratch"

# expect PATTERN COMMAND...
expect() {
  local output
  output=$("${@:2}" 2>&1) || true
  grep -q -- "$1" <<<"$output" || { printf 'expected %s from %s:\n%s\n' "$1" "${*:2}" "$output"; exit 1; }
}

# build EXAMPLE [CMAKE OPTIONS]
build() {
  cmake -S "examples/$1" -B "$1" -G Ninja --log-level=WARNING "${@:2}"
  cmake --build "$1" -j "$(nproc)"
}

try_embedding() {
  local run=("$1/thermostat" "$1/firmware-O0.elf" "$1/firmware-O2.elf")
  expect 'line 7: write 0x10010004 = 1' "${run[@]}"
  expect '^status 21 ' "${run[@]}"
  expect '^elided: ' "${run[@]}"
}

try_commands() {
  stickler build examples/ctest/sum.c -o sum.elf
  stickler run sum.elf 5 2 3
  expect '\[elided\]' stickler check examples/embedding/firmware.c
}

case $1 in
  tree)
    cmake --install "$2" --prefix "$scratch/installed" >/dev/null
    cd "$scratch"
    mv installed "$prefix"
    PATH=$prefix/bin:$PATH
    try_commands
    build embedding -DCMAKE_PREFIX_PATH="$prefix"
    try_embedding embedding
    build ctest --toolchain riscv64-linux.cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    ctest --test-dir ctest --no-tests=error --output-on-failure
    stickler check -p ctest/compile_commands.json examples/ctest/sum.c
    PATH=$PATH:/usr/lib/llvm-22/bin lit -v -Doutput="$scratch/lit" examples/lit
    ;;
  deb)
    cpack --config "$2/CPackConfig.cmake" -B "$scratch"
    cd "$scratch"
    expect 'libfmt9.*clang-22\|clang-22.*libfmt9' dpkg-deb --field stickler_*.deb Depends
    dpkg-deb --extract stickler_*.deb "$prefix"
    PATH=$prefix/usr/bin:$PATH
    try_commands
    ;;
  debug)
    # A project that takes us in brings its own build type, and the library can hold only archives.
    cmake -S "$source" -B "$scratch/debug" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug -DSTICKLER_TESTS=OFF
    expect 'force-group-allocation.*libzstd\.a' ninja -C "$scratch/debug" -t commands stickler_library
    ;;
  fetch)
    cd "$scratch"
    build fetch-content -DSTICKLER_URL="file://$source" -DSTICKLER_TAG="$(git -C "$source" rev-parse HEAD)"
    try_embedding fetch-content/embedding
    PATH=$PWD/fetch-content/_deps/stickler-build:$PATH
    try_commands
    ;;
  *) exit 2 ;;
esac
