/* The form of a device kernel: what its source and the host that launches it agree on. */
#pragma once

#include "backends/backend.h"
#include "backends/device/devices.h"

/* The arguments are 64-bit words. These come first, then the extents, then the words of each access
 * in use, and then the constants. Places in memory count from the kernel's `memory`. */
enum {
  WORD_CONTROL, /* where the control block is */
  WORD_THREADS, /* how many have work; in an extract, the elements */
  WORD_STORING, /* 0 in a launch that only counts, or only looks for a fault */
  WORD_PIECE,   /* a fold's chunk, or the elements that a group extracts from */
  WORD_EXTENTS
};

/* The control block is 32-bit words. An extract's count for each group follows them. */
enum { CONTROL_FAULT, CONTROL_EXTRACTED, CONTROL_EXTRACTED_BEFORE, CONTROL_COUNTS };

enum { MOST_EXTRACTING_GROUPS = 1024, UNUSED = -1 };

typedef struct Form {
  const Stage *stage;
  int rank;  /* axes that threads are spread over; a fold's own axis follows them */
  int axes;  /* with that one */
  int batch; /* neighbouring elements that one thread takes */
  int lanes; /* threads that share a chunk of a fold */
  /* By access: the word of its offset, or UNUSED. Its stride on each axis follows, and then that of
   * a gather's table or an extract's result. */
  int *access_words;
  int *constant_words; /* by instruction, or UNUSED */
  int word_count;
  bool words_in_memory; /* too many for the device, so the only argument says where they are */
  bool rehearses;       /* it overwrites an input in place, but only if there is no fault */
} Form;

/* Whether a kernel touches an access; some are there only to explain a fault. */
bool *accesses_in_use(Arena *arena, const Stage *stage);

/* `extents` are those of a whole window, collapsed and without a fold's axis. */
Form form_choose(Arena *arena, const Stage *stage, const Device *device, const Shape *extents);

static inline bool access_is_indexed(const Stage *stage, int access) {
  return stage->accesses[access].gather_axis != NO_AXIS ||
         access_stores(stage, access, STORE_EXTRACT);
}
