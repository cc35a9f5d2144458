/* Tensor files: picks the format, and opens a file as a source or a sink. Messages start with the
 * file's path. */
#pragma once

#include "core/tensor_io.h"

/* What bare data cannot say for itself. */
typedef struct RawLayout {
  Dtype dtype;
  Shape shape; /* one size may be -1, and is then worked out from the size of the file */
  int64_t offset;
  bool big_endian;
} RawLayout;

typedef struct SourceRequest {
  const char *path;
  const RawLayout *raw; /* NULL unless the graph says format="raw" */
  bool map;             /* the file may be mapped */
} SourceRequest;

typedef struct SinkRequest {
  const char *path;
  const char *name; /* the output's */
  Dtype dtype;
  Shape shape;
  bool variable_length; /* of rank 1, and `shape` is only the most that may come */
  const char *nodata;   /* or NULL */
} SinkRequest;

/* Both give NULL on failure. Neither changes any file that exists. */
Source *tensor_file_open(const SourceRequest *request, Error *error);
Sink *tensor_file_create(const SinkRequest *request, Error *error);

/* Whether writing to the two paths would write one file, by whatever links. */
bool tensor_file_same_target(const char *a, const char *b);

bool tensor_file_list(const char *path, void (*visit)(void *context, const graphrun_stored *tensor),
                      void *context, Error *error);
