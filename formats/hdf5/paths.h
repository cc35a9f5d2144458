/* Finds the files that a dataset names, as the library does. For use within a session's work. */
#pragma once

#include "formats/hdf5/dataset.h"

/* A source of a virtual dataset. Gives up if it is missing. */
const char *find_source_file(const Dataset *dataset, const char *name);

/* A bare file that holds a part of a contiguous dataset. */
const char *find_external_file(const Dataset *dataset, const char *name);
