/* What a tensor file format provides. A new one is a file or a folder of its own, a name here, and
 * an entry in the table in location.c. */
#pragma once

#include "formats/container.h"

typedef struct Format {
  const char *name;
  bool has_members; /* it takes FILE:NAME */
  Source *(*open)(const SourceRequest *request, Error *error);
  /* Visits every tensor in the file. If this is null, the one that `open` gives is described. */
  bool (*list)(const SourceRequest *request, TensorVisitor *visit, void *context, Error *error);
  /* A format that can be written has one of these two. */
  Sink *(*create)(const SinkRequest *request, Error *error);
  ContainerCreator *create_container;
} Format;

extern const Format npy_format, raw_format, npz_format, safetensors_format, shards_format,
    raster_format, hdf5_format;
