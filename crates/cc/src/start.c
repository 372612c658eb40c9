/* What PGI's flags and environment variables set up before `main`. The driver defines the names in capitals. */
#include <fenv.h>
#include <malloc.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE (2ul << 20)
#define USUAL_HUGE_PAGES 512

/* For OpenMP and for PoCL, whose own variables win. */
static void place_threads(void) {
  const char *count = getenv("NCPUS") ?: getenv("ACC_NUM_CORES"), *bind = getenv("MP_BIND"), *list = getenv("MP_BLIST");
  if (count && atoi(count) > 0) {
    setenv("OMP_NUM_THREADS", count, 0);
    setenv("POCL_MAX_PTHREAD_COUNT", count, 0);
  }
  if (bind ? *bind != 'y' && *bind != 'Y' : !BINDS) return;
  setenv("OMP_PROC_BIND", "true", 0);
  if (!list) {
    setenv("POCL_AFFINITY", "1", 0);
    return;
  }
  char places[8 * CPU_SETSIZE] = "", *end;
  size_t length = 0;
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (const char *next = list; *next && length < sizeof places - 8; next = end + (*end == ',')) {
    long core = strtol(next, &end, 10);
    if (end == next || core < 0 || core >= CPU_SETSIZE) {
      fprintf(stderr, "MP_BLIST is `%s`, not a list of cores such as `3,2,1,0`\n", list);
      exit(1);
    }
    CPU_SET(core, &cores);
    length += sprintf(places + length, "%s{%ld}", length ? "," : "", core);
  }
  setenv("OMP_PLACES", places, 0);
  sched_setaffinity(0, sizeof cores, &cores);
}

/* Keeps freed memory, and starts the heap with a stretch that the system may back with huge pages. */
static void tune_heap(void) {
  if (!KEEPS_MEMORY) return;
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  const char *asked = getenv("PGI_HUGE_PAGES");
  long pages = asked ? atol(asked) : HUGE_PAGES ?: USUAL_HUGE_PAGES;
  char *stretch = pages > 0 && pages < 1 << 20 ? malloc((pages + 1) * HUGE_PAGE) : 0;
  if (stretch) madvise(stretch + -(uintptr_t)stretch % HUGE_PAGE, pages * HUGE_PAGE, MADV_HUGEPAGE);
  free(stretch);
}

static void set_floating_point(void) {
  if (TRAPS) feenableexcept(TRAPS);
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSHES_RESULTS << 15 | FLUSHES_OPERANDS << 6);
#elif defined(__aarch64__)
  __builtin_arm_wsr64("fpcr", __builtin_arm_rsr64("fpcr") | (FLUSHES_RESULTS || FLUSHES_OPERANDS) << 24);
#endif
}

__attribute__((constructor(101))) static void start(void) {
  place_threads();
  tune_heap();
  set_floating_point();
}
