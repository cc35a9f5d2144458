/* A file that takes the place of its target only when it is complete.
 *
 * The data goes to a draft in the target's folder. Where the file system allows it the draft has
 * no name, so that even a killed process leaves nothing. The draft for a pipe or a device is in
 * $TMPDIR, and is sent on in order when it is finished. */
#pragma once

#include "formats/group_sync.h"
#include "formats/input_file.h"
#include "formats/target.h"

typedef struct OutputFile OutputFile;

/* Claims `reserve` bytes of disk at once. Null on failure. */
OutputFile *output_file_create(const char *path, int64_t reserve, Error *error);
/* Leaves no trace unless the file was committed. */
void output_file_close(OutputFile *file);
const char *output_file_path(const OutputFile *file);
/* Null for a device or a pipe. */
const Target *output_file_target(const OutputFile *file);
/* Whether a regular file is there already. */
bool output_file_replaces(const OutputFile *file);
/* The size of that file, or 0. */
int64_t output_file_old_size(const OutputFile *file);
/* For a draft that builds on its target: fails if another writer has been there meanwhile. */
bool output_file_check_unchanged(const OutputFile *file, Error *error);
/* For a size that was not known at first. */
bool output_file_reserve(OutputFile *file, int64_t size, Error *error);

/* A private file that is never committed: where the draft of `beside` is, or if that is null in
 * $TMPDIR, with `path` for messages. Null on failure. */
OutputFile *output_file_scratch(const OutputFile *beside, const char *path, Error *error);
/* For reading back what was written. It lasts as long as the file, and is not closed. */
InputFile output_file_view(OutputFile *file);

/* May be called from many threads, in any order. */
bool output_file_write(OutputFile *file, int64_t offset, const void *data, int64_t size,
                       Error *error);
/* Copies bytes from another file, within the kernel where it can. */
bool output_file_copy(OutputFile *file, int64_t offset, const InputFile *from, int64_t start,
                      int64_t size, Error *error);

/* Fixes the size, and does all that is slow or likely to fail, so that committing is neither. */
bool output_file_finish(OutputFile *file, int64_t size, Error *error);
bool output_file_commit(OutputFile *file, Error *error);
/* Takes back the commit, if there was one. A replaced file comes back only on a file system that
 * can exchange two names. */
void output_file_revert(OutputFile *file);

/* For many files that are synced together. Finishing then syncs nothing, and the second call must
 * come between finishing and committing. */
void output_file_defer_sync(OutputFile *file);
bool output_file_sync(OutputFile *file, GroupSync *group, Error *error);

/* A draft that other processes write into as well. The path is empty for /dev/null. */
typedef struct SharedDraft {
  char path[PATH_MAX];
  int64_t size;
  bool replaces;
} SharedDraft;

/* Gives the draft a name, and the size that was reserved. */
bool output_file_share(OutputFile *file, SharedDraft *shared, Error *error);
/* For those others, who write, flush and close, but neither finish nor commit. Null on failure. */
OutputFile *output_file_join(const char *path, const SharedDraft *shared, Error *error);
bool output_file_flush(OutputFile *file, Error *error);
