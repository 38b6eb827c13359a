// The few parts of Microsoft's C runtime that a Rust program links statically. The rest is in
// ucrtbase.dll, which Wine has.

#include <stdlib.h>
#include <windows.h>

// Rust reads its arguments from Windows, and ignores these.
int rust_main(int count, char **arguments) __asm__("main");

void mainCRTStartup(void) {
    exit(rust_main(0, NULL));
}

// The linker sorts sections by name, so these bracket the thread-local data, and the list of
// functions that Windows calls as each thread starts and ends.
__attribute__((section(".tls"))) char first_local = 0;
__attribute__((section(".tls$ZZZ"))) char last_local = 0;
__attribute__((section(".CRT$XLA"))) const PIMAGE_TLS_CALLBACK before_callbacks = NULL;
__attribute__((section(".CRT$XLZ"))) const PIMAGE_TLS_CALLBACK after_callbacks = NULL;

ULONG _tls_index = 0;
const IMAGE_TLS_DIRECTORY _tls_used = {
    .StartAddressOfRawData = (ULONG_PTR)&first_local,
    .EndAddressOfRawData = (ULONG_PTR)&last_local,
    .AddressOfIndex = (ULONG_PTR)&_tls_index,
    .AddressOfCallBacks = (ULONG_PTR)(&before_callbacks + 1),
};

// Code that uses floating point refers to this, and never reads it.
int _fltused = 0;

// A panic is a C++ exception, whose type points to the vtable of `type_info` and never calls it.
const void *type_info_vtable __asm__("\"??_7type_info@@6B@\"") = NULL;

// A function with a large frame calls this to touch each page of it. libgcc has it by another name.
__asm__(".text\n"
        ".globl __chkstk\n"
        "__chkstk: jmp ___chkstk_ms");
