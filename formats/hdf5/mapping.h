/* A virtual dataset that is made of its sources' whole chunks is read as those are. */
#pragma once

#include "formats/hdf5/dataset.h"

/* These two are for use within a session's work. The first is false, and adds nothing, if the two
 * boxes differ in shape. The second chooses the dataset's chunks, and keeps the mappings only if
 * they are `complete` and all of whole chunks. `any_source` is null if there is none. */
bool add_mapping(Dataset *dataset, const Dataset *source, const Window *to, const Window *from);
void settle_mappings(Dataset *dataset, const Dataset *any_source, bool complete);

/* The dataset that stores a chunk, and the chunk's box there: a source of a virtual dataset if it
 * can be, and else the dataset itself. */
const Dataset *find_chunk(const Dataset *dataset, const Window *box, Window *stored_box);
