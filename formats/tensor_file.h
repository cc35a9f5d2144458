/* Tensor files: picks the format, and opens a file as a source or a sink. Messages start with the
 * file's path.
 *
 * Callers give a `path` that may be FILE:NAME, and no `member`. A format gets the two apart. */
#pragma once

#include "core/tensor_io.h"

/* What bare data cannot say for itself. */
typedef struct RawLayout {
  Dtype dtype;
  Shape shape; /* one size may be -1, and is then worked out from the size of the file */
  int64_t offset;
  bool big_endian;
} RawLayout;

/* The containers that some sources share, so that each is opened and read through only once. All
 * zeros is none. Close the sources first. */
typedef struct Catalogs {
  void *tree;
  int count;
} Catalogs;

void catalogs_close(Catalogs *catalogs);

typedef struct SourceRequest {
  const char *path;
  const RawLayout *raw; /* null unless the graph says format="raw" */
  bool map;             /* the file may be mapped */
  const char *name;     /* the input's, or null */
  const char *member;   /* null if none was named */
  int64_t cache_bytes;  /* for the caches of all the run's files; 0 if the user set no limit */
  Catalogs *catalogs;   /* needed for a container */
} SourceRequest;

typedef struct SinkRequest {
  const char *path;
  const char *name; /* the output's */
  Dtype dtype;
  Shape shape;
  bool variable_length; /* of rank 1, and `shape` is only the most that may come */
  const char *nodata;   /* or null */
  const char *member;   /* in a container: the NAME given, or else the output's */
  const char *compress; /* a codec as the user spelled it, or null for the format's default */
  int64_t cache_bytes;  /* as for a source */
  const Grid *grid;     /* or null */
  const char *folder;   /* that it may not leave, or null */
} SinkRequest;

/* Null on failure. */
Source *tensor_file_open(const SourceRequest *request, Error *error);

/* Makes the sinks of one run. Those that name one container share it; any other two that would
 * write one file, by whatever links, are refused. No file that exists is changed. On failure no
 * sink is left, and `culprit` is the request to blame. */
bool tensor_files_create(const SinkRequest *requests, int count, Sink **sinks, int *culprit,
                         Error *error);

typedef void TensorVisitor(void *context, const graphrun_stored *tensor);

/* Visits every tensor in FILE, or the one that is FILE:NAME. */
bool tensor_file_list(const char *path, TensorVisitor *visit, void *context, Error *error);
