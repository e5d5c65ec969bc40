// What the static part of Microsoft's C runtime gives a Rust program. Wine has only its DLLs.

typedef void (*function)(void);
#define SECTION(name) __attribute__((section(name), used))

// The linker sorts sections by name, so these enclose what the program puts in each list.
SECTION(".CRT$XCA") static function first_constructor;
SECTION(".CRT$XCZ") static function last_constructor;
SECTION(".CRT$XLA") static function before_callbacks;
SECTION(".CRT$XLZ") static function after_callbacks;
SECTION(".tls") static char first_thread_local;
SECTION(".tls$ZZZ") static char last_thread_local;

// The image's TLS directory, which the linker finds by this name.
unsigned _tls_index;
const struct {
    char *start, *end;
    unsigned *index;
    function *callbacks;
    unsigned zero_fill, alignment;
} _tls_used = {
    .start = &first_thread_local,
    .end = &last_thread_local,
    .index = &_tls_index,
    .callbacks = &before_callbacks + 1,
};

// The compiler and std's panics refer to these, and nothing reads them.
int _fltused;
void *type_info_vtable __asm__("\"??_7type_info@@6B@\"");

// Under its own name, GCC would treat `main` specially.
int rust_main(int count, char **arguments) __asm__("main");
void exit(int status);

void mainCRTStartup(void) {
    for (function *volatile next = &first_constructor; next < &last_constructor; next++) {
        if (*next) (*next)();
    }
    // std asks the system for the arguments.
    exit(rust_main(0, 0));
}
