#!/bin/sh
# Usage: need.sh [--strictly] PROGRAM...
# Installs each program that is missing with apt, Homebrew or conda-forge, whichever works first.
# One that cannot be had is named, and is an error only with --strictly.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

# Sets the package's name for each manager, and what it is for.
look_up() {
    apt=$1 brew='' conda='' purpose=''
    case $1 in
        redis-server) brew=redis conda=redis-server purpose='RQ workers, in place of a local pool' ;;
        node) apt=nodejs brew=node conda=nodejs purpose='the JavaScript tests' ;;
        npm) brew=node conda=nodejs purpose='the tests with real JavaScript runners' ;;
        chromium) purpose='the browser tests' ;;
        ip) apt=iproute2 purpose='the tests in network namespaces' ;;
        python*-venv) purpose='pip in .venv' ;;
    esac
}

is_there() {
    case $1 in
        redis-server) has redis-server || has valkey-server ;;
        python*-venv) "${1%-venv}" -c 'import ensurepip' 2>/dev/null ;;
        *) has "$1" ;;
    esac
}

with_apt() {
    has apt-get || return 1
    if [ "$(id -u)" = 0 ]; then
        as_root=''
    elif has sudo && { sudo -n true 2>/dev/null || [ -t 0 ]; }; then # a password is asked for only at a terminal
        as_root=sudo
    else
        return 1
    fi
    echo "Installing it with: ${as_root:+sudo }apt-get install $apt"
    [ "$apt" != redis-server ] || echo "The package also starts a Redis service, which mendloop does not use."
    $as_root apt-get -qq update </dev/null || true # one dead source must not stop the rest
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -y -o DPkg::Lock::Timeout=60 --no-install-recommends install "$apt" </dev/null >/dev/null
}

with_brew() {
    { [ -n "$brew" ] && has brew; } || return 1
    echo "Installing it with: brew install $brew"
    brew install "$brew" </dev/null
}

with_conda() {
    [ -n "$conda" ] || return 1
    for manager in micromamba mamba conda; do
        has $manager || continue
        echo "Installing it from conda-forge into .tools with $manager"
        if [ -d .tools/conda-meta ]; then verb=install; else verb=create; fi
        $manager $verb -q -y -p "$PWD/.tools" --override-channels -c conda-forge "$conda" </dev/null && return
    done
    return 1
}

PATH=$PATH:$PWD/.tools/bin
strictly=0 missing=0
if [ "${1:-}" = --strictly ]; then strictly=1 && shift; fi
for program; do
    is_there "$program" && continue
    look_up "$program"
    echo "$program is missing. It is for $purpose."
    with_apt || with_brew || with_conda || true
    if ! is_there "$program"; then
        echo "Could not install $program. By hand: sudo apt-get install $apt${brew:+, or brew install $brew}" >&2
        missing=1
    fi
done
exit $((strictly && missing))
