/* Words the record of a job whose outputs are finished drafts. */
#pragma once

#include "batch/job.h"
#include "batch/unit.h"

/* The drafts of the containers that a unit writes. All zeros is none. */
typedef struct Containers {
  Table numbers; /* from a path to one of the sinks */
  Sink *const *sinks;
} Containers;

/* `sinks` are the job's own, by output. An output that has neither a sink nor one of the containers
 * is described as it is now. `read` is the part of the record that lists the inputs' files. */
void word_record(Fate *fate, const Job *job, Sink *const *sinks, Word read,
                 const Containers *containers);
