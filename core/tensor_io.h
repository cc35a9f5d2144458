/* Sources and sinks: how the windows of a tensor that is not a caller's buffer are read and
 * written. A format embeds one of these structs at the start of its own. */
#pragma once

#include "core/dtype.h"
#include "core/error.h"
#include "core/window.h"

typedef struct Grid Grid;
typedef struct OutputFile OutputFile;
typedef struct Source Source;
typedef struct Sink Sink;

typedef struct SourceMethods {
  /* Copies a region, which is not empty, to `data` without gaps, its axes nested in the order of
   * `source->strides` (see strides_order). Bytes stay in stored order. Called from many threads. */
  bool (*read)(Source *source, const Window *region, void *data, Error *error);
  /* Fails if the tensor may have changed since it was opened. */
  bool (*check_unchanged)(Source *source, Error *error);
  void (*close)(Source *source);
} SourceMethods;

struct Source {
  const SourceMethods *methods;
  const char *path;
  Dtype dtype;
  Shape shape;
  bool byte_swapped;
  int64_t strides[MAX_RANK]; /* as stored; without `memory`, only their order matters */
  const void *memory;        /* element [0, .., 0] if the whole tensor is mapped, else null */
  int64_t tile[MAX_RANK];    /* what is stored as one piece; 0 where any cut is as good */
  const char *nodata;        /* the file's own tag, or null */
  const Grid *grid;          /* where on Earth it lies, or null */
  Source *mask; /* or null: bools in C order with the same tiles, false for invalid elements */
};

typedef struct SinkMethods {
  /* Writes a region, which is not empty, from `data` in C order. Called from many threads, for
   * regions of step 1 that do not overlap, in any order. */
  bool (*write)(Sink *sink, const Window *region, const void *data, Error *error);
  /* Completes and checks the data beside its target. `length` is the final size of axis 0 of a
   * variable-length tensor, and is otherwise ignored. */
  bool (*finish)(Sink *sink, int64_t length, Error *error);
  /* Puts the finished data in place. No sink of a run commits before all have finished. */
  bool (*commit)(Sink *sink, Error *error);
  /* Takes back whatever `commit` has done, for a run in which this one or a later one failed. */
  void (*revert)(Sink *sink);
  /* Leaves no trace unless the sink was committed. */
  void (*close)(Sink *sink);
} SinkMethods;

struct Sink {
  const SinkMethods *methods;
  const char *path;
  int64_t tile[MAX_RANK]; /* as for a source */
  OutputFile *file;       /* its draft */
};
