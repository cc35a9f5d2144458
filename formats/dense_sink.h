/* Writes a file that is a header and then an array in C order and this machine's byte order. */
#pragma once

#include "formats/output_file.h"
#include "formats/tensor_file.h"

enum { DENSE_HEADER_CAPACITY = 1024 };

/* A format's part: writes the header and gives its size, which must not depend on the size of
 * axis 0, since that of a variable-length tensor is known only at the end. */
typedef int DenseHeaderWriter(Dtype dtype, const Shape *shape, char *header);

/* `write_header` is null for bare data. Null on failure. */
Sink *dense_sink_create(const SinkRequest *request, DenseHeaderWriter *write_header, Error *error);

/* The parts of that, for an array that starts at `offset` in a file that holds more. */
int64_t dense_size(const SinkRequest *request);
bool dense_write_region(OutputFile *file, int64_t offset, Dtype dtype, const Shape *shape,
                        const Window *region, const void *data, Error *error);
