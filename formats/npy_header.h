/* The header of a .npy file: a prefix, then a Python dictionary. */
#pragma once

#include "formats/dense_source.h"

/* Reads the header that starts at `start`, which is 0 unless the file is an archive. */
bool npy_header_read(const InputFile *file, int64_t start, DenseLayout *layout, Error *error);
/* A DenseHeaderWriter that gives the very bytes that NumPy does. */
int npy_header_write(Dtype dtype, const Shape *shape, char *header);
