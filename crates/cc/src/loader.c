/* Carries the run-time library, and opens it from memory. A program and its shared libraries all use the first copy. */
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

__asm__(".section .rodata\n"
        "library_start: .incbin " LIBRARY "\n"
        "library_end: .previous");
extern const char library_start[] __attribute__((visibility("hidden"))), library_end[] __attribute__((visibility("hidden")));

/* Every function of the library takes at most six integers or pointers, and returns one or none. */
typedef long Entry(long, long, long, long, long, long);

#define POINTER(name) static Entry *name##_entry;
ENTRIES(POINTER)

__attribute__((constructor(102))) static void load(void) {
  if (__kl_start_entry) return;
  void *library = dlopen("libkernlens_acc.so.1", RTLD_NOW | RTLD_NOLOAD);
  int file = library ? -1 : memfd_create("libkernlens_acc.so.1", MFD_CLOEXEC);
  char path[64];
  if (file >= 0 && write(file, library_start, library_end - library_start) == library_end - library_start) {
    sprintf(path, "/proc/self/fd/%d", file);
    library = dlopen(path, RTLD_NOW);
  }
  if (!library) {
    fprintf(stderr, "OpenACC error: the run-time library cannot be loaded: %s\n", dlerror() ?: strerror(errno));
    exit(1);
  }
#define FIND(name) name##_entry = (Entry *)dlsym(library, #name);
  ENTRIES(FIND)
  __kl_start_entry((long)TARGETS, 0, 0, 0, 0, 0);
}

/* Drivers and their compilers expect no floating-point traps. */
static long call(Entry **entry, long a, long b, long c, long d, long e, long f) {
  fenv_t own;
  if (TRAPS) feholdexcept(&own);
  load();
  long result = (*entry)(a, b, c, d, e, f);
  if (TRAPS) fesetenv(&own);
  return result;
}

#define FORWARD(name) \
  long name(long a, long b, long c, long d, long e, long f) { return call(&name##_entry, a, b, c, d, e, f); }
ENTRIES(FORWARD)
