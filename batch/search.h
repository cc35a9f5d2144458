/* Finds the files, or the tensors in files, that a pattern stands for. */
#pragma once

#include "batch/rows.h"

/* Fills `matches`, which the caller frees, with a row of values for each. A file whose tensors
 * cannot be listed, or has none that matches, gets a row that lacks their wildcards. Fails if
 * nothing matches. */
bool search_pattern(Pattern pattern, const Wildcards *wildcards, Rows *matches, Error *error);
