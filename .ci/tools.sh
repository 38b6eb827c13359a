# Functions for the scripts in this folder. Each `need_*` does nothing if the tool is there.

step() {
    printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

# need_conda PROGRAM PACKAGE...
need_conda() {
    local program=$1 prefix="$PWD/target/tools/$1"
    shift
    PATH="$PATH:$prefix/bin"
    command -v "$program" >/dev/null || micromamba create -y -q -p "$prefix" -c conda-forge "$@"
}

# need_debian PACKAGE...
need_debian() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local as_root=()
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}
