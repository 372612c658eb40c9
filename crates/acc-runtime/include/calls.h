/* What translated directives call. It is put in front of preprocessed text, so it has no macros. `abi.rs` mirrors it. */
struct __kl_unit { long version; const char *opencl, *checked, *options; const char *const *ptx; };
struct __kl_site { const char *file, *function; long line; };
enum {
  __kl_in = 1, __kl_out = 2, __kl_zero = 4, __kl_present = 8, __kl_optional = 16, __kl_implicit = 32,
  __kl_attach = 64, __kl_finalize = 128, __kl_bare = 256
};
struct __kl_dimension { long lower, length, stride, follows_pointer; };
struct __kl_item {
  long action;
  const char *name;
  const volatile void *base, *holder;
  long rank;
  const struct __kl_dimension *dimensions;
};
struct __kl_region { struct __kl_site site; long queue, count; const struct __kl_item *items; void *held; };
enum { __kl_value, __kl_current, __kl_data, __kl_device, __kl_copy, __kl_per_gang, __kl_per_lane };
struct __kl_argument { long kind; const char *name; const volatile void *pointer; long offset, size; };
struct __kl_launch {
  const struct __kl_unit *unit;
  const char *name, *finisher;
  long line, rank, trips[3], gang_trips, gangs, lanes, finishing_gangs, follows_pointers, count;
  const struct __kl_argument *arguments;
};
void __kl_start(const char *targets);
long __kl_mode(const struct __kl_region *);
void __kl_begin(struct __kl_region *);
void __kl_end(struct __kl_region *);
void __kl_enter(const struct __kl_region *);
void __kl_exit(const struct __kl_region *);
void __kl_update(const struct __kl_region *);
void __kl_declare(const struct __kl_region *);
void __kl_run(const struct __kl_region *, const struct __kl_launch *);
long __kl_test(const struct __kl_region *, const int *flag);
void *__kl_use_device(const struct __kl_region *, const char *name, const volatile void *pointer, long is_optional);
void __kl_save(struct __kl_region *);
void __kl_restore(struct __kl_region *);
void __kl_borrow(struct __kl_region *);
void __kl_give_back(struct __kl_region *);
void __kl_wait(long queue, long waiter);
void __kl_wait_all(long waiter);
void __kl_control(const struct __kl_region *, long verb, long type, long number);
void __kl_set_queue(long queue);
void *__kl_managed_allocate(unsigned long size, unsigned long alignment);
unsigned long __kl_managed_size(const void *);
long __kl_managed_free(void *);
static __inline__ long __kl_min(long a, long b) { return a < b ? a : b; }
static __inline__ long __kl_max(long a, long b) { return a > b ? a : b; }
