/* Reads an array that lies, without gaps or compression, at an offset in a file. */
#pragma once

#include "formats/input_file.h"
#include "formats/tensor_file.h"

enum { MACHINE_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

typedef struct DenseLayout {
  Dtype dtype;
  Shape shape;
  int64_t offset;
  bool big_endian, fortran_order;
} DenseLayout;

/* A format's part: says where in the file the requested array is. */
typedef bool DenseLocator(const InputFile *file, const SourceRequest *request, DenseLayout *layout,
                          Error *error);

/* Checks that the shape is sane and that the file holds it all. NULL on failure. */
Source *dense_source_open(const SourceRequest *request, DenseLocator *locate, Error *error);
