/* The files behind an input: shards, the sources of a VRT, the ends of HDF5's links, sidecars. */
#pragma once

#include "formats/file_log.h"
#include "formats/location.h"

/* Reads through the names in a file. If that fails, the error says what is wrong with it. */
bool can_list(const char *file, Error *error);

/* False where that is plain from the file's name, and so is not worth opening it. */
bool may_have_parts(const Location *input);
/* Whether each tensor in the file has parts of its own. */
bool parts_differ_by_tensor(const Location *input);
/* Opens an input just to hear of its files. One that cannot be opened fails its job later. */
void parts_visit(const Location *input, const char *name, const FileListener *listener);
