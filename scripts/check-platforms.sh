#!/bin/sh
# Lints the program for macOS and Windows, with their standard libraries from conda-forge. Nothing is linked or run.
set -eu
cd "$(dirname "$0")/.."

version=$(rustc --version | cut -d ' ' -f 2)
sysroot=${XDG_CACHE_HOME:-$HOME/.cache}/unpend/platforms/$version
# ring's build script would need each platform's C compiler, and a check needs nothing that it makes.
ring=ring_core_$(cargo pkgid ring | sed 's/.*@//' | tr . _)_

for target in aarch64-apple-darwin x86_64-pc-windows-msvc; do
    if [ ! -d "$sysroot/$target/lib/rustlib/$target" ]; then
        micromamba create --yes --quiet --no-deps --prefix "$sysroot/$target" --override-channels \
            --channel conda-forge "rust-std-$target=$version"
    fi
    cargo clippy --locked --target "$target" \
        --config "target.$target.rustflags=['--sysroot', '$sysroot/$target']" \
        --config "target.$target.$ring.rustc-cfg=[]" -- -D warnings
done
