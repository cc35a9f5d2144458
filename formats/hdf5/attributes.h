/* A dataset's attributes, nodata among them. For use within a session's work. */
#pragma once

#include "core/number.h"
#include "formats/hdf5/types.h"

/* The value, or the first few, in the session's arena; null if they are not numbers or text. */
const char *attribute_text(hid_t dataset, const char *name);

/* Null if it has none. */
const char *read_nodata(hid_t dataset);
void write_nodata(hid_t dataset, Dtype dtype, Number nodata);
