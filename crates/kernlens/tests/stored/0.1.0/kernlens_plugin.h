/* The interface of a kernlens plugin: a shared library that is told what kernels do. See docs/plugins.md.
 *
 * Later versions only add kinds of event, and fields at the end of a struct, so a plugin keeps working. */
#ifndef KERNLENS_PLUGIN_H
#define KERNLENS_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KERNLENS_PLUGIN_VERSION 1

/* Each is one bit. The comment names the fields that it sets, besides the launch, the ids and the position. */
enum kernlens_event_kind {
  KERNLENS_KERNEL_BEGIN = 1 << 0,
  KERNLENS_KERNEL_END = 1 << 1,
  KERNLENS_GROUP_BEGIN = 1 << 2,
  KERNLENS_GROUP_END = 1 << 3,
  KERNLENS_BARRIER = 1 << 4, /* flags: CLK_LOCAL_MEM_FENCE and the like; once for the group */
  KERNLENS_ITEM_BEGIN = 1 << 5,
  KERNLENS_ITEM_END = 1 << 6,
  KERNLENS_INSTRUCTION = 1 << 7,   /* text: its name; data, size: its result; follows its memory events */
  KERNLENS_LOAD = 1 << 8,          /* space, address, size, flags; sent for invalid accesses too */
  KERNLENS_STORE = 1 << 9,         /* likewise, and data: the bytes, or null for an invalid copy */
  KERNLENS_ATOMIC_LOAD = 1 << 10,  /* space, address, size; text: "add", "cmpxchg" and so on */
  KERNLENS_ATOMIC_STORE = 1 << 11, /* likewise; not sent for a compare-and-swap that fails */
  KERNLENS_HOST_LOAD = 1 << 12,    /* address, size */
  KERNLENS_HOST_STORE = 1 << 13,   /* address, size, data */
  KERNLENS_ALLOCATED = 1 << 14,    /* space, address, size; flags: cl_mem_flags */
  KERNLENS_DEALLOCATED = 1 << 15,  /* space, address */
  KERNLENS_MAP = 1 << 16,          /* address, size; flags: cl_map_flags */
  KERNLENS_UNMAP = 1 << 17,        /* address */
  KERNLENS_LOG = 1 << 18           /* text: a finding; flags: its level */
};

enum kernlens_space { KERNLENS_PRIVATE = 0, KERNLENS_GLOBAL = 1, KERNLENS_CONSTANT = 2, KERNLENS_LOCAL = 3 };

/* The flag of a load or store that an asynchronous copy makes. */
#define KERNLENS_BY_GROUP 1
#define KERNLENS_LOG_WARNING 2
#define KERNLENS_LOG_ERROR 3

typedef struct kernlens_launch {
  const char *kernel;
  uint32_t dimensions;
  uint64_t global_size[3], local_size[3], global_offset[3];
} kernlens_launch;

/* It, and all that it points to, lasts only for the call. Unused fields are zero, or empty strings. */
typedef struct kernlens_event {
  uint32_t kind;
  uint32_t space;
  const kernlens_launch *launch; /* null between launches */
  uint64_t global_id[3], local_id[3], group_id[3];
  const char *file, *function; /* of an instruction, access or barrier */
  uint32_t line, column;
  uint64_t address, size, flags;
  const void *data;
  const char *text;
} kernlens_event;

typedef struct kernlens_plugin {
  uint32_t version; /* KERNLENS_PLUGIN_VERSION */
  uint32_t events;  /* the kinds that it wants; the others cost nothing */
  void *state;
  /* Calls may come from any thread, but never at once. They must not call OpenCL. */
  void (*on_event)(void *state, const kernlens_event *event);
  void (*release)(void *state); /* the last call; may be null */
} kernlens_plugin;

/* The plugin exports this. It is called once, with the newest version that kernlens knows; null declines. */
const kernlens_plugin *kernlens_plugin_init(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif
