/* Reading one chunk, from any thread. */
#pragma once

#include "formats/hdf5/dataset.h"

/* Fills `chunk`, of which `box` lies within the dataset. The lock is held only to fetch its bytes,
 * unless the library has to decode them. */
bool read_chunk(Session *session, const Dataset *dataset, const Window *box, void *chunk,
                Error *error);
