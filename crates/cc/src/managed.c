/* `-gpu=managed`. The program's own allocations are wrapped, and any library may free them. */
extern void *__libc_memalign(size_t, size_t), *__libc_realloc(void *, size_t), __libc_free(void *);

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
  return (void *)__kl_managed_allocate(size, alignment, 0, 0, 0, 0) ?: __libc_memalign(alignment, size);
}

void *__wrap_malloc(size_t size) { return __wrap_aligned_alloc(16, size); }

void *__wrap_calloc(size_t count, size_t size) {
  void *memory = __builtin_mul_overflow(count, size, &size) ? 0 : __wrap_malloc(size);
  return memory ? memset(memory, 0, size) : 0;
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
  return (*memory = __wrap_aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}

/* C++'s own `new` is left to throw. */
extern void *__real__Znwm(size_t) __attribute__((weak));
void *__wrap__Znwm(size_t size) { return __wrap_malloc(size) ?: __real__Znwm(size); }
void *__wrap__Znam(size_t size) { return __wrap__Znwm(size); }

void free(void *memory) {
  if (!__kl_managed_free_entry || !__kl_managed_free_entry((long)memory, 0, 0, 0, 0, 0)) __libc_free(memory);
}

void *realloc(void *old, size_t size) {
  size_t room = __kl_managed_size_entry ? __kl_managed_size_entry((long)old, 0, 0, 0, 0, 0) : 0;
  if (!room) return __libc_realloc(old, size);
  void *memory = size <= room ? old : __wrap_malloc(size);
  if (memory && memory != old) {
    memcpy(memory, old, room);
    free(old);
  }
  return memory;
}

void __wrap_free(void *memory) { free(memory); }
void *__wrap_realloc(void *old, size_t size) { return old ? realloc(old, size) : __wrap_malloc(size); }
