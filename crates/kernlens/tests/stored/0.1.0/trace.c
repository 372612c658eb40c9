/* Prints events, one on each line. TRACE_EVENTS picks them, as a sum of their bits; by default, loads and stores.
 *
 *   cc -shared -fPIC -Iinclude examples/plugins/trace.c -o trace.so
 *   kernlens sim --plugins trace.so examples/blur/blur.sim */
#include <inttypes.h>
#include <kernlens_plugin.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const KINDS[] = {
    "kernel-begin", "kernel-end", "group-begin", "group-end",   "barrier",      "item-begin", "item-end",
    "instruction",  "load",       "store",       "atomic-load", "atomic-store", "host-load",  "host-store",
    "allocated",    "deallocated", "map",        "unmap",       "log"};
static const char *const SPACES[] = {"private", "global", "constant", "local"};

static void on_event(void *state, const kernlens_event *event) {
  FILE *out = state;
  fputs(KINDS[__builtin_ctz(event->kind)], out);
  if (event->launch) fprintf(out, " %s(%" PRIu64 ")", event->launch->kernel, event->global_id[0]);
  if (event->line) fprintf(out, " %s:%u:%u", event->file, event->line, event->column);
  if (event->address) fprintf(out, " %s %#" PRIx64 "+%" PRIu64, SPACES[event->space], event->address, event->size);
  if (event->flags) fprintf(out, " flags=%" PRIu64, event->flags);
  if (*event->text) fprintf(out, " %s", event->text);
  for (uint64_t i = 0; event->data && i < event->size && i < 16; i++)
    fprintf(out, "%s%02x", i ? "" : " = ", ((const unsigned char *)event->data)[i]);
  fputc('\n', out);
}

static void release(void *state) { fputs("released\n", state); }

const kernlens_plugin *kernlens_plugin_init(uint32_t version) {
  static kernlens_plugin plugin = {KERNLENS_PLUGIN_VERSION, KERNLENS_LOAD | KERNLENS_STORE, NULL, on_event, release};
  const char *wanted = getenv("TRACE_EVENTS");
  if (wanted) plugin.events = strtoul(wanted, NULL, 0) & (2 * KERNLENS_LOG - 1);
  plugin.state = stderr;
  return version >= KERNLENS_PLUGIN_VERSION ? &plugin : NULL;
}
