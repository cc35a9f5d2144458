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

/* These check that the shape is sane and that the file holds it all, and give null on failure. */
Source *dense_source_open(const SourceRequest *request, DenseLocator *locate, Error *error);
/* Shares a file that is open. */
Source *dense_source_in(InputFile *file, const DenseLayout *layout, bool map, Error *error);

/* The parts of those, for an array that reaches its file in another way. */
bool dense_check_layout(const char *path, int64_t file_size, const DenseLayout *layout,
                        Error *error);
void dense_describe(const DenseLayout *layout, Source *source);
bool dense_read_region(const InputFile *file, int64_t offset, const Source *source,
                       const Window *region, void *data, Error *error);
