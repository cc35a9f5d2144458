/* A regular file, read at any offset from many threads, and watched for changes. */
#pragma once

#include <time.h>

#include "core/error.h"

typedef struct InputFile {
  char *path;
  int descriptor;
  int64_t size;
  struct timespec modified;
  void *mapping;
  int sharers;
} InputFile;

/* NULL on failure. */
InputFile *input_file_open(const char *path, Error *error);
/* Yields `file`, which now takes one more call to close. For one thread at a time. */
InputFile *input_file_share(InputFile *file);
void input_file_close(InputFile *file);

/* Reads bytes that lay within `file->size`. */
bool input_file_read(const InputFile *file, int64_t offset, void *data, int64_t size, Error *error);
/* The whole file until it is closed, or NULL where it cannot be mapped. */
const char *input_file_map(InputFile *file);
bool input_file_check_unchanged(const InputFile *file, Error *error);
