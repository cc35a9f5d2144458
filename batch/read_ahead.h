/* While inputs come from the disk, asks for those of the next jobs early. */
#pragma once

#include "batch/job.h"

/* One worker's. All zeros at first. */
typedef struct ReadAhead {
  long blocks; /* that its thread had read when it last looked */
} ReadAhead;

/* Whether the calling thread has read from a disk since the last call. Files in the page cache are
 * not worth opening twice. */
bool read_ahead_pays(ReadAhead *ahead);
/* Returns without waiting. Loads the job. */
void read_ahead_job(Job *job, int number);
