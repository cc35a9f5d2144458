#include "batch/drafting.h"

#include <string.h>

#include "batch/recipe.h"
#include "batch/records.h"
#include "formats/location.h"

/* ---- Records --------------------------------------------------------------------------------- */

/* An output's file: as it will be if the unit has a draft of it, and else as it is. */
typedef struct Written {
  Location location;
  Target target;
  struct stat info;
} Written;

static bool describe_draft(OutputFile *file, Written *written) {
  const Target *target = output_file_target(file);
  if (target) written->target = *target;
  return target && fstat(output_file_view(file).descriptor, &written->info) == 0;
}

/* The drafts of a unit's containers, by path. */
typedef struct Containers {
  Table numbers; /* among the unit's sinks */
  Sink *const *sinks;
} Containers;

static bool describe_output(const char *file, Sink *sink, const Containers *containers,
                            Written *written) {
  Error flaw;
  if (!file || !locate_sink(&(SinkRequest){file}, &written->location, &flaw)) return false;
  const char *path = written->location.path;
  const int shared = containers ? table_get(&containers->numbers, path, strlen(path)) : -1;
  if (!sink && shared >= 0) sink = containers->sinks[shared];
  if (sink) return describe_draft(sink->file, written);
  return target_find(path, &written->target) && written->target.kind == TARGET_FILE &&
         stat(path, &written->info) == 0;
}

/* `read` is the files of the inputs. `containers` may be NULL. */
static void word_record(Fate *fate, const Job *job, Sink *const *sinks, Word read,
                        const Containers *containers) {
  Buffer files = {0};
  Written written;
  int count = 0;
  for (int i = 0; i < job->jobs->output_count; i++) {
    if (!describe_output(job_output_file(job, i), sinks[i], containers, &written)) continue;
    if (count++ == 0)
      buffer_add(&fate->folder, written.target.path, (size_t)written.target.folder_length);
    record_add_file(&files, written.location.path, &written.info);
  }
  Buffer line = {.failed = files.failed || fate->folder.failed};
  if (count) {
    record_start(&line, recipe_of(job), count);
    buffer_add(&line, files.data, files.size);
    buffer_add(&line, read.text, read.length);
    record_end(&line);
  }
  buffer_free(&files);
  buffer_free(&fate->record);
  fate->record = line;
}

/* Each draft holds a descriptor, some memory, and disk space beside the file that it replaces. */
static void weigh(Unit *unit) {
  enum { SMALL_FILE = 256 << 10, HEAVIEST = 64 };
  unit->weight = unit->count;
  for (int i = 0; i < unit_sink_count(unit); i++) {
    struct stat info;
    if (unit->sinks[i] && fstat(output_file_view(unit->sinks[i]->file).descriptor, &info) == 0)
      unit->weight += (i > 0) + (int)min64(info.st_size / SMALL_FILE, HEAVIEST);
  }
}

/* ---- A job by itself ------------------------------------------------------------------------- */

static Size size_of(const Runner *runner, double bytes) {
  return plans_is_large(runner->plans, bytes) ? SIZE_LARGE : SIZE_SMALL;
}

static bool is_cancelled(const Runner *runner) {
  return runner->error.status == GRAPHRUN_CANCELLED;
}

static bool run_job(Runner *runner, Fate *fate, Sink **sinks) {
  const bool done = runner_run(runner, fate, sinks);
  if (done) fate->state = GRAPHRUN_JOB_DONE;
  if (!done && !is_cancelled(runner)) fate_fail(fate, &runner->error);
  return done;
}

static Size draft_single(Runner *runner, Unit *unit) {
  Fate *fate = unit->fates;
  if (!runner_bind(runner, unit->first)) {
    fate_fail(fate, &runner->error);
    return SIZE_UNKNOWN;
  }
  const Size size = size_of(runner, plan_bytes(runner->plan));
  if ((size == SIZE_SMALL || runner->alone) && run_job(runner, fate, unit->sinks))
    word_record(fate, &runner->job, unit->sinks, (Word){runner->read.data, runner->read.size},
                NULL);
  runner_release(runner);
  return size;
}

/* ---- Jobs that share a container ------------------------------------------------------------- */

/* A container is laid out once, for all its jobs. If one then fails its place would hold rubbish,
 * so the others start again without it. */
typedef struct Attempt {
  Arena arena;
  Runner *runner;
  Unit *unit;
  SinkRequest *requests;
  int *numbers, request_count; /* of each request among the unit's sinks */
  double bytes;
  Size size;
  Containers containers;
  bool spoiled;
} Attempt;

static Sink **sinks_of(const Unit *unit, int member) {
  return unit->sinks + (ptrdiff_t)member * unit->output_count;
}

static void request_member(Attempt *attempt, int member, int output) {
  Arena *arena = &attempt->arena;
  const char *file = job_output_file(&attempt->runner->job, output);
  Location location;
  if (!file || !locate_sink(&(SinkRequest){file}, &location, arena->error) ||
      !location.format->create_container)
    return;
  SinkRequest request =
      plan_sink_request(attempt->runner->plan, output, arena_string(arena, file), NULL);
  request.nodata = arena_string(arena, request.nodata);
  request.compress = attempt->runner->plans->options.compress;
  const int number = member * attempt->unit->output_count + output;
  attempt->numbers =
      arena_grow(arena, attempt->numbers, (size_t)attempt->request_count, sizeof(int));
  attempt->numbers[attempt->request_count] = number;
  *ARENA_PUSH(arena, attempt->requests, attempt->request_count) = request;
  *table_slot(arena, &attempt->containers.numbers, location.path, strlen(location.path)) = number;
}

static bool may_go_on(const Runner *runner) {
  return runner->monitor.progress(runner->monitor.context, 0);
}

static void plan_members(Attempt *attempt) {
  Runner *runner = attempt->runner;
  Unit *unit = attempt->unit;
  for (int member = 0; member < unit->count; member++) {
    if (unit->fates[member].state != GRAPHRUN_JOB_PENDING) continue;
    if (!may_go_on(runner)) arena_fail(&attempt->arena, GRAPHRUN_CANCELLED, "cancelled");
    if (!runner_bind(runner, unit->first + member)) {
      fate_fail(&unit->fates[member], &runner->error);
      continue;
    }
    runner_release(runner);
    attempt->bytes += plan_bytes(runner->plan);
    for (int i = 0; i < unit->output_count; i++) request_member(attempt, member, i);
  }
}

static void create_containers(Attempt *attempt) {
  Runner *runner = attempt->runner;
  Unit *unit = attempt->unit;
  for (int member = 0; member < unit->count; member++) {
    job_load(&runner->job, unit->first + member);
    if (unit->fates[member].state == GRAPHRUN_JOB_PENDING) runner_make_folders(runner);
  }
  Sink **sinks = ARENA_NEW(&attempt->arena, Sink *, attempt->request_count);
  int culprit = 0;
  if (!tensor_files_create(attempt->requests, attempt->request_count, sinks, &culprit,
                           attempt->arena.error))
    arena_escape(&attempt->arena);
  for (int i = 0; i < attempt->request_count; i++) unit->sinks[attempt->numbers[i]] = sinks[i];
}

static Record proof_of(const Attempt *attempt, int member) {
  const Jobs *jobs = attempt->runner->job.jobs;
  Record record;
  record_parse(jobs->proofs.data + jobs->proof_starts[attempt->unit->first + member], &record);
  return record;
}

/* From here on a container notices if the file that it builds on changes. */
static void check_skipped(Attempt *attempt) {
  Unit *unit = attempt->unit;
  for (int member = 0; member < unit->count; member++) {
    if (unit->fates[member].state != GRAPHRUN_JOB_SKIPPED) continue;
    const Record record = proof_of(attempt, member);
    if (record_holds(&record)) continue;
    unit->fates[member].state = GRAPHRUN_JOB_PENDING;
    attempt->spoiled = true;
  }
}

/* An input that was replaced since the container was laid out may no longer fit its place. */
static bool fits_its_place(const Attempt *attempt, int member, int *request) {
  const Unit *unit = attempt->unit;
  bool fits = true;
  for (; *request < attempt->request_count &&
         attempt->numbers[*request] / unit->output_count <= member;
       ++*request) {
    if (attempt->numbers[*request] / unit->output_count < member) continue;
    const SinkRequest *then = &attempt->requests[*request];
    const SinkRequest now = plan_sink_request(
        attempt->runner->plan, attempt->numbers[*request] % unit->output_count, "", NULL);
    fits &= now.dtype == then->dtype && shape_equal(&now.shape, &then->shape) &&
            hash_text(0, now.nodata) == hash_text(0, then->nodata);
  }
  return fits ||
         FAIL(&attempt->runner->error, GRAPHRUN_ERROR_FILE, "an input changed during the run");
}

static bool run_member(Attempt *attempt, int member, int *request) {
  Runner *runner = attempt->runner;
  Fate *fate = &attempt->unit->fates[member];
  const bool bound = runner_bind(runner, attempt->unit->first + member);
  const bool ready = bound && fits_its_place(attempt, member, request);
  if (!ready) fate_fail(fate, &runner->error);
  const bool done = ready && run_job(runner, fate, sinks_of(attempt->unit, member));
  if (done) buffer_add(&fate->record, runner->read.data, runner->read.size);
  if (bound) runner_release(runner);
  return done;
}

static void run_members(Attempt *attempt) {
  Runner *runner = attempt->runner;
  Unit *unit = attempt->unit;
  for (int member = 0, request = 0; member < unit->count; member++) {
    if (unit->fates[member].state != GRAPHRUN_JOB_PENDING) continue;
    runner->members_done = member;
    if (!may_go_on(runner)) arena_fail(&attempt->arena, GRAPHRUN_CANCELLED, "cancelled");
    if (run_member(attempt, member, &request)) continue;
    attempt->spoiled = true;
    if (is_cancelled(runner)) arena_fail(&attempt->arena, GRAPHRUN_CANCELLED, "cancelled");
  }
}

static void word_records(Attempt *attempt) {
  Job *job = &attempt->runner->job;
  Unit *unit = attempt->unit;
  for (int member = 0; member < unit->count; member++) {
    Fate *fate = &unit->fates[member];
    if (fate->state == GRAPHRUN_JOB_FAILED) continue;
    if (!buffer_check(&fate->record, attempt->arena.error)) arena_escape(&attempt->arena);
    Word read = {fate->record.data, fate->record.size};
    if (fate->state == GRAPHRUN_JOB_SKIPPED) {
      const Record record = proof_of(attempt, member);
      read = (Word){record.inputs, (size_t)(record.end - record.inputs)};
    }
    job_load(job, unit->first + member);
    word_record(fate, job, sinks_of(unit, member), read, &attempt->containers);
  }
}

static void make_attempt(void *context) {
  Attempt *attempt = context;
  plan_members(attempt);
  if (!attempt->request_count) return;
  attempt->size = size_of(attempt->runner, attempt->bytes);
  if (attempt->size == SIZE_LARGE && !attempt->runner->alone) return;
  create_containers(attempt);
  check_skipped(attempt);
  if (!attempt->spoiled) run_members(attempt);
  if (!attempt->spoiled) word_records(attempt);
}

static void undo(Unit *unit) {
  unit_close_sinks(unit);
  for (Fate *fate = unit->fates; fate < unit->fates + unit->count; fate++) {
    if (fate->state == GRAPHRUN_JOB_DONE) fate->state = GRAPHRUN_JOB_PENDING;
    fate->folder.size = fate->record.size = 0;
  }
}

static Size draft_group(Runner *runner, Unit *unit) {
  for (;;) {
    Attempt attempt = {.runner = runner, unit, .containers.sinks = unit->sinks};
    Error error;
    const bool made = arena_try(&attempt.arena, &error, make_attempt, &attempt);
    arena_free(&attempt.arena);
    if (!made || attempt.spoiled) undo(unit);
    if (!made && error.status != GRAPHRUN_CANCELLED) unit_fail(unit, GRAPHRUN_JOB_PENDING, &error);
    if (!made || !attempt.spoiled) return attempt.size;
  }
}

Size draft_unit(Runner *runner, Unit *unit) {
  runner->members_done = 0;
  if (unit->count == 1 && unit->fates->state == GRAPHRUN_JOB_SKIPPED) return SIZE_UNKNOWN;
  const Size size = unit->count == 1 ? draft_single(runner, unit) : draft_group(runner, unit);
  weigh(unit);
  return size;
}
