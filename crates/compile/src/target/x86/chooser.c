// The entry points of an object for several processors. NEEDS has a row for each version, the most demanding first.
#include <cpuid.h>

static const unsigned needs[][6] = {NEEDS};

static unsigned best_version(void) {
  unsigned has[6] = {0}, unused, saved = 0;
  __get_cpuid_count(1, 0, &unused, &unused, &has[0], &unused);
  __get_cpuid_count(7, 0, &unused, &has[1], &has[2], &has[3]);
  __get_cpuid_count(7, 1, &has[4], &unused, &unused, &unused);
  __get_cpuid_count(0x80000001, 0, &unused, &unused, &has[5], &unused);
  // Wide registers only count if the operating system saves them.
  if (has[0] & bit_OSXSAVE) __asm__ volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  if ((saved & 0x06) != 0x06) has[0] &= ~bit_AVX;
  if ((saved & 0xe0) != 0xe0) has[1] &= ~bit_AVX512F;

  unsigned version = 0;
  for (; version + 1 < sizeof needs / sizeof *needs; version++) {
    unsigned lacking = 0;
    for (int word = 0; word < 6; word++) lacking |= needs[version][word] & ~has[word];
    if (!lacking) break;
  }
  return version;
}

// In a virtual machine `cpuid` takes microseconds, so it is asked once.
static unsigned chosen_version(void) {
  static _Atomic int chosen = -1;
  if (chosen < 0) chosen = best_version();
  return chosen;
}

// A launch function has two parameters, and ignores the third.
typedef void entry(void *, void *, void *);
#define ENTRY(name, ...) \
  __attribute__((visibility("hidden"))) entry __VA_ARGS__; \
  void name(void *arguments, void *range, void *group) { \
    (entry *[]){__VA_ARGS__}[chosen_version()](arguments, range, group); \
  }
