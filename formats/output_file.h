/* A file that takes the place of its target only when it is complete.
 *
 * The data goes to a draft in the target's folder. Where the file system allows it the draft has
 * no name, so that even a killed process leaves nothing. The draft for a pipe or a device is in
 * $TMPDIR, and is sent on in order when it is finished. */
#pragma once

#include "core/error.h"

typedef struct OutputFile OutputFile;

/* Claims `reserve` bytes of disk at once. NULL on failure. */
OutputFile *output_file_create(const char *path, int64_t reserve, Error *error);
/* Leaves no trace unless the file was committed. */
void output_file_close(OutputFile *file);
const char *output_file_path(const OutputFile *file);

/* May be called from many threads, in any order. */
bool output_file_write(OutputFile *file, int64_t offset, const void *data, int64_t size,
                       Error *error);
/* Fixes the size, and does all that is slow or likely to fail, so that committing is neither. */
bool output_file_finish(OutputFile *file, int64_t size, Error *error);
bool output_file_commit(OutputFile *file, Error *error);
