#!/bin/sh
# Lints the program for macOS and Windows. Nothing is linked or run.
set -eu
cd "$(dirname "$0")/.."

# A standard library works only with the compiler that built it, so both come from conda-forge.
version=1.96.0
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/unpend/platforms/$version
mac=aarch64-apple-darwin
windows=x86_64-pc-windows-msvc

if [ ! -d "$prefix/lib/rustlib/$windows" ]; then
    micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "rust=$version" "rust-std-$mac=$version" "rust-std-$windows=$version"
fi

# ring's build script would need each platform's C compiler, and a check needs nothing that it makes.
ring=ring_core_$(cargo pkgid ring | sed 's/.*@//' | tr . _)_

PATH=$prefix/bin:$PATH cargo clippy --locked --target-dir target/platforms --target $mac --target $windows \
    --config "target.$mac.$ring.rustc-cfg=[]" --config "target.$windows.$ring.rustc-cfg=[]" -- -D warnings
