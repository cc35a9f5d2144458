/* What ranks send each other in a batch: first the jobs, and then notes of what became of them. All
 * run the same build, so structs travel as they are. */
#pragma once

#include "batch/reporter.h"
#include "cluster/ranks.h"

/* Gives the other ranks, whose jobs are only prepared, all that the first has found. */
bool share_jobs(Jobs *jobs, const Ranks *ranks, Error *error);

typedef struct NoteHead {
  double in_hand; /* as workshop_work_in_hand */
  int wanted;     /* jobs */
  bool cancelled, is_last;
} NoteHead;

/* To the first rank: the head, and the fates of some jobs. It is made once, so that no rank can
 * fail for lack of memory while another waits for it. */
typedef struct Note {
  int output_count;
  size_t size, capacity; /* of the fates */
  NoteHead head;
  char fates[];
} Note;

/* One to free, or null. */
Note *note_create(int output_count, Error *error);
/* False if the note must be sent first. */
bool note_add(Note *note, int job, const Fate *fate);
/* Leaves it empty. */
void note_send(Note *note, const Ranks *ranks);
/* False if none has come. */
bool note_receive(Note *note, const Ranks *ranks, int *from);
void note_report(Note *note, Reporter *reporter);
