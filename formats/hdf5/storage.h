/* Where a dataset's elements really are. The library would silently fill in for a source that is
 * missing or short, so every one is found, checked and watched before any is read. */
#pragma once

#include "formats/hdf5/dataset.h"

/* Makes a dataset ready to be read, within a session's work. */
void prepare_storage(Dataset *dataset);
