/* The form of a device kernel: what its source and the host that launches it agree on.
 *
 * A kernel has two bodies. The quick one is written for the layout that was planned for, and moves
 * operands in wide accesses. The general one takes any layout, and whatever the other leaves. */
#pragma once

#include <limits.h>

#include "backends/backend.h"
#include "backends/device/devices.h"

/* The arguments are 64-bit words. These come first, then the words of each axis, then those of each
 * access in use, and then the constants. */
enum {
  WORD_CONTROL, /* where the control block is */
  WORD_COUNT,   /* of the elements; in a fold, of the threads that have work */
  WORD_STORING, /* 0 in a launch that only counts, or only looks for a fault */
  WORD_PIECE,   /* a fold's chunk, or the elements that a team extracts from */
  WORD_QUICK,   /* how many groups, from the first, take the quick body */
  WORD_SKEWED,  /* whether that body must shift bytes into place: see Pattern */
  WORD_AXES
};

/* A number is taken apart into steps along each axis, by multiplying with a divider. */
enum { AXIS_EXTENT, AXIS_STEPS, AXIS_DIVIDER, AXIS_WORDS };

/* The control block is 32-bit words. An extract's count for each team follows them. */
enum { CONTROL_FAULT, CONTROL_EXTRACTED, CONTROL_EXTRACTED_BEFORE, CONTROL_COUNTS };

enum { MOST_EXTRACTING_GROUPS = 1024, MOST_TEAMS_IN_GROUP = 8, WIDEST_ACCESS = 16, UNUSED = -1 };

enum { SKEWED_WORD = 4 }; /* bytes */

/* Of the loop that takes the end of a chunk, or a tile at the edge. */
enum { MOST_GUARDED_SPREAD = 4 };

/* What a body takes for granted about an access. */
typedef struct Pattern {
  uint64_t still, dense; /* the axes on which its stride is 0, and one record */
  bool flat;             /* it has no gaps at all, so an element's number says where it is */
  int width;             /* the bytes that move at once, or 0 if scalars go one by one */
  /* Its batches are runs of bytes, which need not be aligned. Then whole words are loaded, and
   * shifted into place. */
  bool may_skew;
  bool is_exchanged; /* a tile loads it along the other axis, and turns it round in shared memory */
} Pattern;

/* What a group covers of the last axis and one other, where a run of elements will not do. */
typedef struct Tile {
  int axis;             /* the other, or NO_AXIS */
  int columns;          /* its width in threads */
  bool batches_go_down; /* a thread's follow each other along the other axis, not the last */
  bool groups_go_down;  /* so that what is the same all along that axis is loaded only once */
} Tile;

/* A thread's work at one go: `spread` batches of `batch` neighbours along an axis. It loads them
 * all first, since a GPU reaches its bandwidth only with many loads in flight. */
typedef struct Body {
  int batch, spread; /* both 0 if the kernel does without this body */
  int axis;
  bool in_row; /* no batch runs over the end of that axis */
  Tile tile;
  Pattern *patterns; /* by access */
} Body;

/* A stage that only packs bits, as one that computes a single bit for each element. */
typedef struct Ballot {
  const Stage *stage; /* null if the quick body holds no ballot */
  int bit;            /* an instruction */
  bool big_endian;
  Body body;
} Ballot;

typedef struct Form {
  const Stage *stage;
  int group_size, team_size;
  bool has_warps; /* they are its teams */
  int rank;       /* axes that threads are spread over; a fold's own axis follows them */
  int axes;       /* with that one */
  int sharers;    /* threads that share a chunk of a fold */
  int own_lanes;  /* the neighbouring lanes of a fixed order that each of them keeps, or 1 */
  Body quick, general;
  Ballot ballot;
  const bool *resident; /* by access: its offset counts from the kernel's `resident`. May be null */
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

/* A form with its words numbered, and no bodies yet. */
Form form_start(Arena *arena, const Stage *stage, const Device *device, int rank);

static inline bool access_is_indexed(const Stage *stage, int access) {
  return stage->accesses[access].gather_axis != NO_AXIS ||
         access_stores(stage, access, STORE_EXTRACT);
}

/* Whether the kernel loads or stores a record of the access for each element. */
static inline bool moves_records(const Form *form, int access) {
  const Stage *stage = form->stage;
  return form->access_words[access] != UNUSED && stage->accesses[access].array &&
         !access_is_indexed(stage, access) && !access_stores(stage, access, STORE_FOLD);
}

static inline bool form_folds(const Form *form) {
  return form->axes > form->rank;
}

static inline int axis_word(int axis, int which) {
  return WORD_AXES + axis * AXIS_WORDS + which;
}

static inline int stride_word(const Form *form, int access, int axis) {
  return form->access_words[access] + 1 + axis;
}

/* The elements that a group takes at one go. */
static inline int body_elements(const Form *form, const Body *body) {
  return form->group_size * body->batch * body->spread;
}

static inline int tile_width(const Body *body) {
  return body->tile.columns * body->batch * (body->tile.batches_go_down ? 1 : body->spread);
}

static inline int tile_height(const Form *form, const Body *body) {
  return form->group_size / body->tile.columns * (body->tile.batches_go_down ? body->spread : 1);
}

static inline int quick_elements(const Form *form) {
  return form->ballot.stage ? body_elements(form, &form->ballot.body) / CHAR_BIT
                            : body_elements(form, &form->quick);
}
