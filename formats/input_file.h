/* A regular file, read at any offset from many threads, and watched for changes. */
#pragma once

#include <sys/stat.h>

#include "core/error.h"

typedef struct InputFile {
  char *path;
  int descriptor;
  int64_t size;
  struct stat info; /* as it was opened */
  void *mapping;
  int sharers;
} InputFile;

/* Null on failure. */
InputFile *input_file_open(const char *path, Error *error);
/* Yields `file`, which now takes one more call to close. For one thread at a time. */
InputFile *input_file_share(InputFile *file);
void input_file_close(InputFile *file);

/* Reads bytes that lay within `file->size`. */
bool input_file_read(const InputFile *file, int64_t offset, void *data, int64_t size, Error *error);
/* The whole file until it is closed, or null where it cannot be mapped. */
const char *input_file_map(InputFile *file);
bool input_file_check_unchanged(const InputFile *file, Error *error);

/* For a library that opens files by name: fails unless the name still leads to the file as it was.
 */
bool path_check_unchanged(const char *path, const struct stat *then, Error *error);
