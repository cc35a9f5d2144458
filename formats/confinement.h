/* A graph file writes only below its own folder. Its paths are checked as text when it is read, and
 * here for the symbolic links that may have come with it. */
#pragma once

#include "core/error.h"

/* Fails if writing to `path` would change anything outside `folder`, unless that is null. */
bool check_confined(const char *path, const char *folder, Error *error);
