#include "batch/resume.h"

#include <stdlib.h>
#include <string.h>

#include "batch/recipe.h"
#include "batch/records.h"
#include "formats/draft_name.h"
#include "formats/location.h"

/* A hash of something of a job's. Packed, since there is one for every job. */
typedef struct __attribute__((packed, aligned(4))) Entry {
  uint64_t key;
  int job;
} Entry;

typedef struct Index {
  const Jobs *jobs;
  void (*add_entries)(Buffer *entries, const Job *job, int number);
  Buffer entries;
  bool built;
} Index;

static int compare_entries(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  return (a->key > b->key) - (a->key < b->key);
}

static void build_index(Index *index) {
  Job job;
  index->built = true;
  index->entries.failed = !job_open(&job, index->jobs, &(Error){});
  for (int number = 0; number < index->jobs->rows.count && !index->entries.failed; number++) {
    job_load(&job, number);
    if (job.flawed_slot < 0) index->add_entries(&index->entries, &job, number);
  }
  job_close(&job);
  if (index->entries.size)
    qsort(index->entries.data, index->entries.size / sizeof(Entry), sizeof(Entry), compare_entries);
}

/* The job that has this key, or -1. A first run never asks, and so builds no index. */
static int look_up(Index *index, uint64_t key) {
  if (!index->built) build_index(index);
  if (!index->entries.size) return -1;
  const Entry *entry = bsearch(&(Entry){key}, index->entries.data,
                               index->entries.size / sizeof(Entry), sizeof(Entry), compare_entries);
  return entry ? entry->job : -1;
}

/* ---- Records --------------------------------------------------------------------------------- */

typedef struct Survey {
  Jobs *jobs;
  Index recipes;
  bool force;
  int64_t useful, useless; /* records in this folder */
} Survey;

static void add_recipe(Buffer *entries, const Job *job, int number) {
  buffer_add(entries, &(Entry){recipe_of(job), number}, sizeof(Entry));
}

/* When another job of the unit rewrites their file, this one's record must be written again. */
static void keep_proof(Jobs *jobs, int job, const char *line) {
  if (!jobs->proof_starts) jobs->proof_starts = calloc((size_t)jobs->rows.count, sizeof(size_t));
  jobs->proofs.failed |= !jobs->proof_starts;
  if (jobs->proof_starts) jobs->proof_starts[job] = jobs->proofs.size;
  buffer_add(&jobs->proofs, line, strlen(line) + 1);
}

static void survey_record(void *context, const Record *record) {
  Survey *survey = context;
  Jobs *jobs = survey->jobs;
  const int job = survey->force ? -1 : look_up(&survey->recipes, record->recipe);
  if (job < 0 || (jobs->flags[job] & JOB_UP_TO_DATE) || !record_holds(record)) {
    survey->useless++;
    return;
  }
  survey->useful++;
  jobs->flags[job] |= JOB_UP_TO_DATE;
  if ((jobs->flags[job] & JOB_FOLLOWS) || jobs_unit_end(jobs, job) > job + 1)
    keep_proof(jobs, job, record->line);
}

bool resume_mark_done(Jobs *jobs, const Folders *folders, const graphrun_batch *batch,
                      Error *error) {
  enum { FEW_RECORDS = 16 };
  Survey survey = {jobs, {jobs, add_recipe}, batch->force};
  for (const char *folder = nullptr; (folder = folders_next(folders, folder));) {
    survey.useful = survey.useless = 0;
    records_read(folder, survey_record, &survey);
    /* The records of other shards are of no use to this one, but are not stale. */
    const int64_t expected = survey.useful * max64(batch->shard_count, 1);
    if (!batch->dry_run && survey.useless > expected + FEW_RECORDS) records_compact(folder);
  }
  const bool whole =
      buffer_check(&survey.recipes.entries, error) && buffer_check(&jobs->proofs, error);
  buffer_free(&survey.recipes.entries);
  return whole;
}

/* ---- Drafts ---------------------------------------------------------------------------------- */

static void add_tags(Buffer *entries, const Job *job, int number) {
  for (int i = 0; i < job->jobs->output_count; i++) {
    Location location;
    Target target;
    Error flaw;
    const char *file = job_output_file(job, i);
    if (file && locate_sink(&(SinkRequest){file}, &location, &flaw) &&
        target_find(location.path, &target))
      buffer_add(entries, &(Entry){draft_tag(&target), number}, sizeof(Entry));
  }
}

static bool is_ours(void *tags, uint64_t tag) {
  return look_up(tags, tag) >= 0;
}

void resume_clear_drafts(const Jobs *jobs, const Folders *folders) {
  Index tags = {jobs, add_tags};
  for (const char *folder = nullptr; (folder = folders_next(folders, folder));)
    drafts_clear(*folder ? folder : ".", is_ours, &tags);
  buffer_free(&tags.entries);
}
