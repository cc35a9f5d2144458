/* The hidden file that holds the records of the jobs whose first output is in its folder. */
#pragma once

#include "batch/record.h"

/* A folder's name ends in a slash, or is empty. Records that cannot be read are as good as none. */
typedef void RecordVisitor(void *context, const Record *record);
void records_read(const char *folder, RecordVisitor *visit, void *context);
/* Gives a lock to release once the outputs are in place, or -1 on failure. Until then no other
 * process can take the records for stale. */
int records_append(const char *folder, const Buffer *lines, Error *error);
/* Appends the final form of some lines first, each of which ends in a NUL. If they are lost, their
 * jobs are only redone. */
void records_release(int lock, const Buffer *lines);
/* Drops the records of outputs that have changed or gone, if those are the greater part. */
void records_compact(const char *folder);
