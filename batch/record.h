/* The record of a finished job: one line, whose format docs/batch.md gives. */
#pragma once

#include <sys/stat.h>

#include "batch/buffer.h"

/* A line is the start, each output file, each file that was read, and the end. */
void record_start(Buffer *line, uint64_t recipe, int output_count);
void record_add_file(Buffer *line, const char *path, const struct stat *info);
/* For what was read, which may be a folder. */
void record_add_input(Buffer *line, const char *path, const struct stat *info);
/* For a file that is not there, but would have been read. */
void record_add_absence(Buffer *line, const char *path);
void record_end(Buffer *line);
/* Adds a copy of a whole line that never holds, and only says whose its outputs are. */
void record_add_provisional(Buffer *lines, const Buffer *line);
/* Adds a copy of a whole line that also names the sidecars that its outputs now have. */
void record_add_final(Buffer *lines, const char *line);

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
/* Stands for an output, as it was written, having been made from a file of that name. */
uint64_t descent_key(uint64_t output_stamp, const char *input);
/* Visits each output once for each file that was read, by the key of the two. */
void record_visit_outputs(const Record *record, void (*visit)(void *context, uint64_t key),
                          void *context);
/* Whether a line of a folder's records is damaged, or is for an output that has changed or gone. */
bool record_is_stale(const char *line, const char *folder);
