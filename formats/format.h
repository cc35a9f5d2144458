/* What a tensor file format provides. A new one is a file of its own, a line here, and an entry in
 * the table in tensor_file.c. */
#pragma once

#include "formats/tensor_file.h"

typedef struct Format {
  const char *name;
  const char *extension; /* with its dot */
  Source *(*open)(const SourceRequest *request, Error *error);
  Sink *(*create)(const SinkRequest *request, Error *error);
} Format;

extern const Format npy_format, raw_format;
