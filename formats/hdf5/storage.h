/* Where a dataset's elements really are. The library would silently fill in for a source that is
 * missing or short, so every one is found, checked and watched before any is read. */
#pragma once

#include "formats/hdf5/dataset.h"

/* A box of a virtual dataset that is a box of a source. Their last axes correspond. */
struct Mapping {
  const Dataset *source;
  Range *box;
  int64_t *source_start;
};

/* Makes a dataset ready to be read, within a session's work. */
void prepare_storage(Dataset *dataset);

/* The dataset that stores a chunk, and the chunk's box there: a source of a virtual dataset if it
 * can be, and else the dataset itself. */
const Dataset *find_chunk(const Dataset *dataset, const Window *box, Window *stored_box);
