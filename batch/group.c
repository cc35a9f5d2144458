#include "batch/group.h"

#include <string.h>

#include "batch/recipe.h"
#include "batch/record.h"
#include "batch/recording.h"

/* One try at a unit. Its members are its jobs, numbered from 0. */
typedef struct Attempt {
  Arena arena;
  Runner *runner;
  Unit *unit;
  SinkRequest *requests; /* for the outputs that go into containers, member by member */
  int *numbers;          /* of each request, among the unit's sinks */
  int request_count, next_request;
  double bytes;
  Size size;
  Containers containers;
  bool spoiled;
} Attempt;

static Sink **sinks_of(const Unit *unit, int member) {
  return unit->sinks + (ptrdiff_t)member * unit->output_count;
}

static int member_of(const Attempt *attempt, int request) {
  return attempt->numbers[request] / attempt->unit->output_count;
}

static bool is_pending(const Attempt *attempt, int member) {
  return attempt->unit->fates[member].state == GRAPHRUN_JOB_PENDING;
}

static void check_not_cancelled(Attempt *attempt) {
  const graphrun_monitor *monitor = &attempt->runner->monitor;
  if (!monitor->progress(monitor->context, 0))
    arena_fail(&attempt->arena, GRAPHRUN_CANCELLED, "cancelled");
}

/* ---- Laying the containers out --------------------------------------------------------------- */

static void request_member(Attempt *attempt, int member, int output) {
  Arena *arena = &attempt->arena;
  const char *file = job_output_file(&attempt->runner->job, output);
  Location location;
  if (!file || !locate_sink(&(SinkRequest){file}, &location, arena->error) ||
      !location.format->create_container)
    return;
  SinkRequest request =
      plan_sink_request(attempt->runner->plan, output, arena_string(arena, file), nullptr);
  request.nodata = arena_string(arena, request.nodata);
  request.compress = attempt->runner->plans->options.compress;
  const int number = member * attempt->unit->output_count + output;
  attempt->numbers =
      arena_grow(arena, attempt->numbers, (size_t)attempt->request_count, sizeof(int));
  attempt->numbers[attempt->request_count] = number;
  *ARENA_PUSH(arena, attempt->requests, attempt->request_count) = request;
  *table_slot(arena, &attempt->containers.numbers, location.path, strlen(location.path)) = number;
}

static void plan_members(Attempt *attempt) {
  Runner *runner = attempt->runner;
  Unit *unit = attempt->unit;
  for (int member = 0; member < unit->count; member++) {
    if (!is_pending(attempt, member)) continue;
    check_not_cancelled(attempt);
    if (!runner_bind(runner, unit->first + member)) {
      fate_fail(&unit->fates[member], &runner->error);
      continue;
    }
    runner_release(runner);
    runner_make_folders(runner);
    attempt->bytes += plan_bytes(runner->plan);
    for (int i = 0; i < unit->output_count; i++) request_member(attempt, member, i);
  }
}

static bool create_sinks(Attempt *attempt, int first, int end, Error *error) {
  Sink **sinks = ARENA_NEW(&attempt->arena, Sink *, end - first);
  if (!tensor_files_create(attempt->requests + first, end - first, sinks, &(int){}, error))
    return false;
  for (int i = first; i < end; i++) attempt->unit->sinks[attempt->numbers[i]] = sinks[i - first];
  return true;
}

static bool could_create(Attempt *attempt, int first, int end) {
  const bool created = create_sinks(attempt, first, end, &attempt->runner->error);
  for (int i = first; created && i < end; i++) {
    Sink **sink = &attempt->unit->sinks[attempt->numbers[i]];
    (*sink)->methods->close(*sink);
    *sink = nullptr;
  }
  return created;
}

/* Fails the members whose tensors their container cannot hold, for their type or their name. */
static void find_misfits(Attempt *attempt, int first, int end) {
  if (could_create(attempt, first, end)) return;
  if (end - first > 1) {
    find_misfits(attempt, first, first + (end - first) / 2);
    find_misfits(attempt, first + (end - first) / 2, end);
  } else if (is_pending(attempt, member_of(attempt, first))) {
    fate_fail(&attempt->unit->fates[member_of(attempt, first)], &attempt->runner->error);
    attempt->spoiled = true;
  }
}

/* If neither the first tensor nor the last can go in alone, the container itself is to blame. */
static void create_containers(Attempt *attempt) {
  const int count = attempt->request_count;
  if (create_sinks(attempt, 0, count, attempt->arena.error)) return;
  if (could_create(attempt, 0, 1) || could_create(attempt, count - 1, count))
    find_misfits(attempt, 0, count);
  if (!attempt->spoiled) arena_escape(&attempt->arena);
}

/* ---- Members that are up to date ------------------------------------------------------------- */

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

/* ---- Running the others ---------------------------------------------------------------------- */

/* An input that was replaced since the container was laid out may no longer fit its place. */
static bool fits_its_places(const Attempt *attempt, int first, int end) {
  Runner *runner = attempt->runner;
  for (int i = first; i < end; i++) {
    const int output = attempt->numbers[i] % attempt->unit->output_count;
    const SinkRequest *then = &attempt->requests[i],
                      now = plan_sink_request(runner->plan, output, "", nullptr);
    if (now.dtype != then->dtype || !shape_equal(&now.shape, &then->shape) ||
        hash_text(0, now.nodata) != hash_text(0, then->nodata))
      return FAIL(&runner->error, GRAPHRUN_ERROR_FILE, "an input changed during the run");
  }
  return true;
}

/* Leaves the lengths of any extracts in its requests, and the files that it read in its record. */
static bool run_member(Attempt *attempt, int member) {
  Runner *runner = attempt->runner;
  Unit *unit = attempt->unit;
  Fate *fate = &unit->fates[member];
  const int first = attempt->next_request;
  while (attempt->next_request < attempt->request_count &&
         member_of(attempt, attempt->next_request) == member)
    attempt->next_request++;
  const bool bound = runner_bind(runner, unit->first + member);
  const bool ready = bound && fits_its_places(attempt, first, attempt->next_request);
  if (!ready) fate_fail(fate, &runner->error);
  const bool done = ready && runner_run(runner, fate, sinks_of(unit, member));
  if (done) buffer_add(&fate->record, runner->read.data, runner->read.size);
  for (int i = first; done && i < attempt->next_request; i++)
    attempt->requests[i].shape.dims[0] =
        runner->job.outputs[attempt->numbers[i] % unit->output_count].length;
  if (bound) runner_release(runner);
  return done;
}

static void run_members(Attempt *attempt) {
  for (int member = 0; member < attempt->unit->count; member++) {
    if (!is_pending(attempt, member)) continue;
    attempt->spoiled |= !run_member(attempt, member);
    attempt->runner->members_done++;
    check_not_cancelled(attempt);
  }
}

static void finish_containers(Attempt *attempt) {
  for (int i = 0; i < attempt->request_count; i++) {
    Sink *sink = attempt->unit->sinks[attempt->numbers[i]];
    if (!sink->methods->finish(sink, attempt->requests[i].shape.dims[0], attempt->arena.error))
      arena_escape(&attempt->arena);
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

/* ---- The whole ------------------------------------------------------------------------------- */

static void make_attempt(void *context) {
  Attempt *attempt = context;
  plan_members(attempt);
  if (!attempt->request_count) return;
  attempt->size = plans_size_of(attempt->runner->plans, attempt->bytes);
  if (attempt->size == SIZE_LARGE && !attempt->runner->alone) return;
  create_containers(attempt);
  if (!attempt->spoiled) check_skipped(attempt);
  if (!attempt->spoiled) run_members(attempt);
  if (attempt->spoiled) return;
  finish_containers(attempt);
  word_records(attempt);
}

static void undo(Unit *unit) {
  unit_close_sinks(unit);
  for (Fate *fate = unit->fates; fate < unit->fates + unit->count; fate++) {
    if (fate->state == GRAPHRUN_JOB_DONE) fate->state = GRAPHRUN_JOB_PENDING;
    fate->folder.size = fate->record.size = 0;
  }
}

Size draft_group(Runner *runner, Unit *unit) {
  for (;;) {
    Attempt attempt = {.runner = runner, unit, .containers.sinks = unit->sinks};
    Error error;
    runner->members_done = 0;
    const bool made = arena_try(&attempt.arena, &error, make_attempt, &attempt);
    arena_free(&attempt.arena);
    if (!made || attempt.spoiled) undo(unit);
    if (!made && error.status != GRAPHRUN_CANCELLED) unit_fail(unit, GRAPHRUN_JOB_PENDING, &error);
    if (!made || !attempt.spoiled) return attempt.size;
  }
}
