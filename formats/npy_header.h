/* The header of a .npy file: a prefix, then a Python dictionary. */
#pragma once

#include "formats/dense_source.h"

/* A .npy file, alone or in an archive. It is read from its start, in order and without gaps. */
typedef struct NpyInput {
  const char *path;
  int64_t size;
  bool (*read)(void *context, int64_t offset, void *data, int64_t size, Error *error);
  void *context;
} NpyInput;

bool npy_header_read(const NpyInput *input, DenseLayout *layout, Error *error);
/* A DenseHeaderWriter that gives the very bytes that NumPy does. */
int npy_header_write(Dtype dtype, const Shape *shape, char *header);
