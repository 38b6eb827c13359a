# Functions for the scripts in this folder. Each `need_*` does nothing if the tool is there.

# Checking the benchmarks needs none of libriscv's C++, so this stands in for its build script.
no_libriscv=(--config "target.$(rustc --print host-tuple).riscv.rustc-link-lib=[]")
# For `cargo doc`. Naming an example gives every dependency the features that it has under clippy, so none is rebuilt.
all_docs=("${no_libriscv[@]}" --locked --workspace --lib --example mods --no-deps --all-features)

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

# need_rust VERSION TARGET...: a toolchain beside the machine's own, in the folder `$rust`.
# The target `src` stands for the sources of the standard library.
need_rust() {
    local version=$1 missing=() verb=install target
    rust="$PWD/target/tools/rust-$version"
    shift
    [[ -x $rust/bin/cargo ]] || { verb=create && missing=("rust=$version"); }
    for target in x86_64-unknown-linux-gnu "$@"; do
        [[ -d $rust/lib/rustlib/$target ]] && continue
        [[ $target == src ]] && missing+=("rust-src=$version") || missing+=("rust-std-$target=$version")
    done
    # Without its dependencies, which are a C compiler that the machine has already.
    ((${#missing[@]} == 0)) || micromamba $verb -y -q -p "$rust" -c conda-forge --no-deps "${missing[@]}"
}

# need_rust_with_targets TARGET...: `need_rust` for the targets that CI builds for, and for these.
# It is the latest version for which conda-forge has them all.
need_rust_with_targets() {
    need_rust 1.93.1 src x86_64-pc-windows-msvc aarch64-apple-darwin aarch64-apple-ios \
        aarch64-linux-android wasm32-unknown-unknown "$@"
}

# with_rust COMMAND...: runs it with the latest `need_rust`, and a target folder for that alone.
with_rust() {
    PATH="$rust/bin:$PATH" CARGO_TARGET_DIR="$PWD/target/${rust##*/}" "$@"
}

# check_with_std_from_source TARGET: type-checks the core for a target that conda-forge has no std for.
check_with_std_from_source() {
    RUSTC_BOOTSTRAP=1 RUSTFLAGS="-D warnings" with_rust cargo check --locked -p framebeat \
        -Zbuild-std=std,panic_abort -Zbuild-std-features= --target "$1"
}
