#!/bin/sh
# Packages the crate, installs it from that package, and runs the demo from another folder.
set -eu
cd "$(dirname "$0")/.."

target=${CARGO_TARGET_DIR:-$PWD/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cargo package --locked --allow-dirty --no-verify --quiet --target-dir "$scratch"
tar -xzf "$scratch"/package/unpend-*.crate -C "$scratch"
# A debug build shares the dependencies that the tests have built.
cargo install --locked --debug --quiet --path "$scratch"/unpend-* --root "$scratch" --target-dir "$target"

cd "$scratch"
status=0
KUBECONFIG=/dev/null bin/unpend explain --demo >report || status=$?
if [ "$status" -ne 1 ] || ! grep -q metrics-db report; then
    echo "check-package: the installed unpend didn't explain the demo (exit $status)" >&2
    exit 1
fi
echo "check-package: ok"
