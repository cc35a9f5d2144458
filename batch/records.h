/* Records of finished jobs: a line for each, in a hidden file beside its first output.
 * docs/batch.md gives the format. */
#pragma once

#include <sys/stat.h>

#include "batch/buffer.h"

/* A line is the start, each output file, each file that was read, and the end. */
void record_start(Buffer *line, uint64_t recipe, int output_count);
void record_add_file(Buffer *line, const char *path, const struct stat *info);
/* For a file that would have been read, if it is not there. */
void record_add_absence(Buffer *line, const char *path);
void record_end(Buffer *line);
/* Adds a copy of a whole line that never holds, and only says whose its outputs are. */
void record_add_provisional(Buffer *lines, const Buffer *line);

/* A line, parsed. */
typedef struct Record {
  const char *line;
  uint64_t recipe;
  bool is_of_this_release;
  const char *outputs, *inputs, *end; /* within the line: where each list of files starts */
} Record;

/* False unless it is whole, and of this format. */
bool record_parse(const char *line, Record *record);
/* Whether every file is still as it says. */
bool record_holds(const Record *record);
/* Visits the stamp of each output as it was written. */
void record_visit_outputs(const Record *record, void (*visit)(void *context, uint64_t stamp),
                          void *context);

/* A folder's name ends in a slash, or is empty. Records that cannot be read are as good as none. */
typedef void RecordVisitor(void *context, const Record *record);
void records_read(const char *folder, RecordVisitor *visit, void *context);
/* Gives a lock to release once the outputs are in place, or -1 on failure. Until then no other
 * process can take the records for stale. */
int records_append(const char *folder, const Buffer *lines, Error *error);
/* Appends some more lines first. If they are lost, their jobs are only redone. */
void records_release(int lock, const Buffer *lines);
/* Drops the records of outputs that have changed or gone, if those are the greater part. */
void records_compact(const char *folder);
