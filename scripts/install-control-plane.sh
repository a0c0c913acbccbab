#!/bin/sh
# Installs the programs that the live tests run, from conda-forge, and prints their folder.
#
# Usage: scripts/install-control-plane.sh [VERSION]
#
# They go into $UNPEND_CONTROL_PLANE if that is set, else into ~/.cache/unpend/control-plane/VERSION.
# The tests look in $UNPEND_CONTROL_PLANE too, else in the folder of the default version.
set -eu

version=${1:-1.34}
prefix=${UNPEND_CONTROL_PLANE:-${XDG_CACHE_HOME:-$HOME/.cache}/unpend/control-plane/$version}

fail() {
    echo "install-control-plane: $1" >&2
    exit 2
}

is_installed() {
    for program in etcd kube-apiserver kube-scheduler kube-controller-manager kubectl openssl; do
        [ -x "$prefix/bin/$program" ] || return 1
    done
    case $("$prefix/bin/kube-scheduler" --version) in
        *" v$version" | *" v$version"[.+-]*) ;;
        *) return 1 ;;
    esac
}

case $version in
    *[!0-9.]*) fail "\"$version\" is not a Kubernetes version such as 1.34" ;;
esac

if ! is_installed; then
    command -v micromamba >/dev/null || fail "micromamba is not on the PATH; install it, then run this again"
    if [ -d "$prefix/conda-meta" ]; then action=install; else action=create; fi
    micromamba "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "kubernetes-server=$version" "kubernetes-client=$version" etcd "openssl>=3.2" >&2
    is_installed || fail "micromamba left no Kubernetes $version in $prefix"
fi
echo "$prefix"
