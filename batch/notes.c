#include "batch/notes.h"

#include <stdlib.h>
#include <string.h>

/* ---- Jobs ------------------------------------------------------------------------------------ */

typedef struct JobsHead {
  WildcardSet listed;
  bool has_list;
  int width, count;
  size_t longest, cells_size, proofs_size;
} JobsHead;

static bool make_room(Buffer *buffer, size_t size, Error *error) {
  *buffer = (Buffer){allocate(size + 1, error), size, size + 1};
  return buffer->data != nullptr;
}

static bool expect_jobs(Jobs *jobs, const JobsHead *head, Error *error) {
  const size_t count = (size_t)head->count;
  jobs->listed = head->listed;
  jobs->has_list = head->has_list;
  jobs->rows = (Rows){head->width, head->count, .longest = head->longest};
  return make_room(&jobs->rows.cells, head->cells_size, error) &&
         make_room(&jobs->rows.starts, count * sizeof(uint32_t), error) &&
         make_room(&jobs->proofs, head->proofs_size, error) &&
         (jobs->flags = allocate(count + 1, error)) &&
         (!head->proofs_size || (jobs->proof_starts = allocate(count * sizeof(size_t), error)));
}

bool share_jobs(Jobs *jobs, const Ranks *ranks, Error *error) {
  void (*broadcast)(const Ranks *, int, void *, size_t) = ranks->methods->broadcast;
  Rows *rows = &jobs->rows;
  JobsHead head = {jobs->listed,  jobs->has_list,   rows->width,      rows->count,
                   rows->longest, rows->cells.size, jobs->proofs.size};
  broadcast(ranks, 0, &head, sizeof head);
  if (!ranks_agree(ranks, ranks->number == 0 || expect_jobs(jobs, &head, error), error))
    return false;
  for (int i = 0; i < jobs->slot_count; i++)
    broadcast(ranks, 0, &jobs->slots[i].column, sizeof(int));
  broadcast(ranks, 0, rows->cells.data, rows->cells.size);
  broadcast(ranks, 0, rows->starts.data, rows->starts.size);
  broadcast(ranks, 0, jobs->flags, (size_t)rows->count);
  broadcast(ranks, 0, jobs->proofs.data, jobs->proofs.size);
  if (jobs->proofs.size)
    broadcast(ranks, 0, jobs->proof_starts, (size_t)rows->count * sizeof(size_t));
  return true;
}

/* ---- Notes ----------------------------------------------------------------------------------- */

/* Its summaries follow it, and then its message. */
typedef struct FateHead {
  int job;
  graphrun_job_state state;
  Status status;
  size_t summaries_size, message_size;
} FateHead;

static size_t whole_size(const FateHead *head) {
  return (size_t)round_up((int64_t)(sizeof *head + head->summaries_size + head->message_size),
                          _Alignof(graphrun_summary));
}

Note *note_create(int output_count, Error *error) {
  enum { USUAL_CAPACITY = 64 << 10 };
  const size_t capacity = USUAL_CAPACITY + (size_t)output_count * sizeof(graphrun_summary);
  Note *note = allocate(sizeof *note + capacity, error);
  if (note) *note = (Note){output_count, 0, capacity};
  return note;
}

bool note_add(Note *note, int job, const Fate *fate) {
  const FateHead head = {job, fate->state, fate->status,
                         fate->summaries ? (size_t)note->output_count * sizeof(graphrun_summary)
                                         : 0,
                         fate->message ? strlen(fate->message) + 1 : 0};
  if (note->size + whole_size(&head) > note->capacity) return false;
  char *next = mempcpy(note->fates + note->size, &head, sizeof head);
  if (fate->summaries) next = mempcpy(next, fate->summaries, head.summaries_size);
  if (fate->message) memcpy(next, fate->message, head.message_size);
  note->size += whole_size(&head);
  return true;
}

enum { HEAD_SIZE = offsetof(Note, fates) - offsetof(Note, head) };

void note_send(Note *note, const Ranks *ranks) {
  ranks->methods->send(ranks, 0, &note->head, HEAD_SIZE + note->size);
  note->size = 0;
}

bool note_receive(Note *note, const Ranks *ranks, int *from) {
  const int64_t size = ranks->methods->poll(ranks, from, &note->head, HEAD_SIZE + note->capacity);
  note->size = (size_t)max64(size - HEAD_SIZE, 0);
  return size >= 0;
}

void note_report(Note *note, Reporter *reporter) {
  FateHead head;
  for (char *at = note->fates; at < note->fates + note->size; at += whole_size(&head)) {
    memcpy(&head, at, sizeof head);
    void *summaries = at + sizeof head;
    char *message = at + sizeof head + head.summaries_size;
    reporter_tell(reporter, head.job,
                  &(Fate){head.state, head.status, head.message_size ? message : nullptr,
                          head.summaries_size ? summaries : nullptr});
  }
}
