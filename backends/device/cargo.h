/* A window's operands as a device sees them. Those on the host travel in one block, each packed
 * without gaps, so that a window is one upload and one download:
 *
 *   shared loads | other loads | control block | stores
 *
 * Those that live on the device stay where they are. */
#pragma once

#include "backends/backend.h"

typedef enum Passage {
  PASSAGE_NONE,     /* the kernel does not touch it */
  PASSAGE_INDEX,    /* it is only numbers */
  PASSAGE_RESIDENT, /* its offset counts from the run's resident memory */
  PASSAGE_SHARED,   /* a load that is the same for every window */
  PASSAGE_PACKED
} Passage;

typedef struct Cargo {
  const Stage *stage;
  const Passage *passages; /* by access */
  Walk walk;               /* collapsed, and without a fold's axis */
  int64_t fold_extent;
  int64_t *fold_strides, *indexed_strides; /* by access */
  int64_t shared_elements;                 /* tells a whole window from a part of one */
  int64_t loads, control, stores, end;     /* where each starts in the block */
} Cargo;

/* What a Cargo's tables take. */
size_t cargo_table_bytes(const Stage *stage);
void cargo_lay_out(Cargo *cargo, const Stage *stage, const Passage *passages, const Work *work,
                   int64_t *tables);

/* How many axes of the walk are longer than 1, but one at least. */
int cargo_rank(const Cargo *cargo);

void cargo_pack(const Cargo *cargo, const Work *work, Passage passage, char *block);
/* Not for an extract, whose elements need only be copied. */
void cargo_unpack(const Cargo *cargo, const Work *work, char *block);
