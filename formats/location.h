/* What a user's FILE or FILE:NAME stands for: the file, its format, and the member. */
#pragma once

#include <limits.h>

#include "formats/format.h"

typedef struct Location {
  char path[PATH_MAX];
  const char *member; /* within the user's text, or null */
  const Format *format;
} Location;

bool locate_source(const SourceRequest *request, Location *location, Error *error);
bool locate_sink(const SinkRequest *request, Location *location, Error *error);
