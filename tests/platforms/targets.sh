# How to link and run a program for each platform. It needs `.ci/tools.sh`.
#
# Each `prepare_*` installs what its platform needs, and tells cargo how to link and run for it.

wine_packages=(wine wine64 gcc-mingw-w64-x86-64-win32)

# Games ship with the MSVC target, so that is the one to test. Microsoft's linker and libraries
# cannot be installed here, so Rust's own linker and MinGW's import libraries take their place.
prepare_windows() {
    local sources=$PWD/tests/platforms/wine kit=$PWD/target/tools/wine name
    need_debian "${wine_packages[@]}"
    need_rust_with_targets
    local llvm=$rust/lib/rustlib/x86_64-unknown-linux-gnu/bin

    mkdir -p "$kit"
    for name in advapi32 cfgmgr32 dbghelp kernel32 ntdll user32 userenv ws2_32; do
        ln -sf "/usr/x86_64-w64-mingw32/lib/lib$name.a" "$kit/$name.lib"
    done
    # MinGW's import library for the C runtime leaves out the mathematics, so this one is made from Wine's.
    {
        printf 'LIBRARY ucrtbase.dll\nEXPORTS\n'
        "$llvm/llvm-readobj" --coff-exports /usr/lib/x86_64-linux-gnu/wine/x86_64-windows/ucrtbase.dll |
            sed -En 's/^ *Name: (\w+)$/\1/p'
    } >"$kit/ucrtbase.def"
    "$llvm/rust-lld" -flavor link /machine:x64 "/def:$kit/ucrtbase.def" "/out:$kit/msvcrt.lib"
    printf '!<arch>\n' >"$kit/legacy_stdio_definitions.lib"
    x86_64-w64-mingw32-gcc -O1 -r -nostdlib "$sources/start.c" -lgcc -o "$kit/start.obj"
    # The linker rejects GCC's unwind tables, and nothing unwinds through this code.
    x86_64-w64-mingw32-objcopy -R .pdata -R .xdata "$kit/start.obj"
    x86_64-w64-mingw32-gcc -O1 -shared "$sources/bcryptprimitives.c" -o "$kit/bcryptprimitives.dll"

    export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER=rust-lld
    export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUNNER=wine
    export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS="--cfg few_tests -Lnative=$kit \
        -Clink-arg=$kit/start.obj -Clink-arg=/DEBUG:NONE"
    # Wine would otherwise offer to download .NET and a browser, add menu entries, and wait in its
    # debugger after a crash.
    export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
    export WINEPREFIX=$kit/prefix WINEPATH=$kit WINEDEBUG=-all
}

prepare_arm() {
    need_debian qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    need_rust_with_targets aarch64-unknown-linux-gnu
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="env FRAMEBEAT_EMULATOR=qemu-aarch64 qemu-aarch64"
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS="--cfg few_tests"
    export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
}

# conda-forge has no standard library for WASI, so cargo builds one, on Debian's C library.
prepare_wasi() {
    local libc=/usr/lib/wasm32-wasi
    need_debian wasi-libc
    command -v node >/dev/null || need_debian nodejs
    need_rust_with_targets
    export CARGO_TARGET_WASM32_WASIP1_RUNNER="node --no-warnings $PWD/tests/platforms/wasi.mjs"
    export CARGO_TARGET_WASM32_WASIP1_RUSTFLAGS="--cfg few_tests -Clink-self-contained=no \
        -Lnative=$libc -Clink-arg=$libc/crt1-command.o"
}
