#include "batch/claims.h"

#include <stdlib.h>
#include <string.h>

#include "batch/job.h"
#include "batch/parts.h"
#include "batch/products.h"
#include "batch/recipe.h"

/* A job writes a file. */
typedef struct Claim {
  uint64_t place;
  int job, output;
} Claim;

enum { DROPPED = -1 };

typedef struct Ledger {
  Arena arena;
  Jobs *jobs;
  Shard shard;
  Folders *folders;
  Job job, other;
  PlaceFinder *finders; /* by slot */
  Table seen_folders;
  Claim *claims; /* in order of place, once they are all there */
  size_t claim_count;
  bool replaces; /* some output is there already */
  int *leaders;  /* by job: an earlier job of its unit, or itself, or DROPPED */
  Products products;
  Table opened_inputs;
  const Claim *overwritten; /* on the input that is being checked, or null */
} Ledger;

#define REFUSE(ledger, ...) arena_fail(&(ledger)->arena, GRAPHRUN_ERROR_USAGE, __VA_ARGS__)

static bool is_first_sight(Ledger *ledger, Table *table, uint64_t key) {
  int *seen = table_slot(&ledger->arena, table, &key, sizeof key);
  const bool is_new = *seen < 0;
  *seen = 1;
  return is_new;
}

/* ---- Outputs --------------------------------------------------------------------------------- */

static Location locate_output(Ledger *ledger, const Job *job, int output) {
  Location location;
  const char *name = job->jobs->slots[job->jobs->input_count + output].name;
  if (!locate_sink(&(SinkRequest){job->outputs[output].file}, &location, ledger->arena.error)) {
    error_prefix(ledger->arena.error, "job %s: output '%s'", job->id, name);
    arena_escape(&ledger->arena);
  }
  if (!location.member) location.member = name;
  return location;
}

/* A path that leads nowhere fails its job when that runs. */
static void claim_output(Ledger *ledger, int job, int output) {
  const Location location = locate_output(ledger, &ledger->job, output);
  PlaceFinder *finder = &ledger->finders[ledger->jobs->input_count + output];
  Target target;
  if (!target_find(location.path, &target) || target.kind == TARGET_NULL) return;
  if (target.kind == TARGET_STREAM)
    REFUSE(ledger, "job %s: %s is a pipe or a device, but a batch writes files", ledger->job.id,
           location.path);
  ledger->claims[ledger->claim_count++] = (Claim){place_of(finder, &target), job, output};
  ledger->replaces |= target.kind == TARGET_FILE;
  if (is_first_sight(ledger, &ledger->seen_folders, finder->resolved))
    folders_add(ledger->folders, &target);
}

static int compare_places(const void *first, const void *second) {
  const Claim *a = first, *b = second;
  return (a->place > b->place) - (a->place < b->place);
}

static int compare_claims(const void *first, const void *second) {
  const Claim *a = first, *b = second;
  return a->place != b->place ? compare_places(a, b) : a->job - b->job;
}

static void gather_claims(Ledger *ledger) {
  const Jobs *jobs = ledger->jobs;
  size_t files = 0;
  for (int i = 0; i < jobs->output_count; i++)
    files += slot_is_filled(&jobs->slots[jobs->input_count + i]);
  ledger->claims = ARENA_NEW(&ledger->arena, Claim, files * (size_t)jobs->rows.count);
  for (int job = 0; job < jobs->rows.count; job++) {
    job_load(&ledger->job, job);
    for (int i = 0; i < jobs->output_count && ledger->job.flawed_slot < 0; i++)
      if (job_output_file(&ledger->job, i)) claim_output(ledger, job, i);
  }
  qsort(ledger->claims, ledger->claim_count, sizeof(Claim), compare_claims);
}

/* ---- Inputs ---------------------------------------------------------------------------------- */

static const Claim *claim_on(const Ledger *ledger, PlaceFinder *finder, const char *path) {
  Target target;
  if (!target_find(path, &target)) return nullptr;
  const Claim key = {place_of(finder, &target)};
  return bsearch(&key, ledger->claims, ledger->claim_count, sizeof key, compare_places);
}

static void hear_part(void *context, const char *path, const struct stat *) {
  Ledger *ledger = context;
  if (!ledger->overwritten) ledger->overwritten = claim_on(ledger, &(PlaceFinder){}, path);
}

static void check_parts(Ledger *ledger, int input, const Location *location) {
  if (!may_have_parts(location)) return;
  const char *member = parts_differ_by_tensor(location) ? location->member : nullptr;
  if (is_first_sight(ledger, &ledger->opened_inputs,
                     hash_text(hash_text(input, location->path), member)))
    parts_visit(location, ledger->jobs->slots[input].name, &(FileListener){hear_part, ledger});
}

/* With outputs such as {id}_out.npy beside inputs such as {id}.npy, a second run finds the first
 * one's outputs. They make no jobs. What was made from other files is an input like any other. */
static bool is_own_product(Ledger *ledger, int job, int input, const char *path) {
  const Jobs *jobs = ledger->jobs;
  const Slot *slot = &jobs->slots[input];
  const bool was_found =
      slot->column == NO_COLUMN && (pattern_wildcards(slot->pattern) & ~jobs->listed);
  if (!was_found || !ledger->overwritten || ledger->overwritten->job == job) return false;
  Location source;
  job_load(&ledger->other, ledger->overwritten->job);
  const bool is_product = job_locate_input(&ledger->other, input, &source, &(Error){}) &&
                          products_include(&ledger->products, path, source.path);
  if (!buffer_check(&ledger->products.keys, ledger->arena.error)) arena_escape(&ledger->arena);
  return is_product;
}

static void check_input(Ledger *ledger, int job, int input) {
  const char *file = ledger->job.inputs[input].file;
  Location location;
  Error flaw;
  if (!file || !job_locate_input(&ledger->job, input, &location, &flaw)) return;
  ledger->overwritten = claim_on(ledger, &ledger->finders[input], location.path);
  if (is_own_product(ledger, job, input, location.path)) {
    ledger->leaders[job] = DROPPED;
    return;
  }
  if (!ledger->overwritten && ledger->replaces) check_parts(ledger, input, &location);
  if (!ledger->overwritten) return;
  job_load(&ledger->other, ledger->overwritten->job);
  REFUSE(ledger, "job %s would write %s, which job %s reads as '%s'; write to another folder",
         ledger->other.id, ledger->other.outputs[ledger->overwritten->output].file, ledger->job.id,
         ledger->jobs->slots[input].name);
}

static void check_inputs(Ledger *ledger) {
  for (int job = 0; job < ledger->jobs->rows.count; job++) {
    ledger->leaders[job] = job;
    job_load(&ledger->job, job);
    for (int i = 0; i < ledger->jobs->input_count && ledger->leaders[job] != DROPPED; i++)
      check_input(ledger, job, i);
  }
}

/* ---- Files that jobs share ------------------------------------------------------------------- */

static int leader_of(int *leaders, int job) {
  while (leaders[job] != job) job = leaders[job] = leaders[leaders[job]];
  return job;
}

static void unite(int *leaders, int job, int other) {
  const int a = leader_of(leaders, job), b = leader_of(leaders, other);
  leaders[max64(a, b)] = (int)min64(a, b);
}

[[noreturn]] static void refuse_pair(Ledger *ledger, const Claim *earlier, const Claim *claim) {
  const Slot *outputs = ledger->jobs->slots + ledger->jobs->input_count;
  const char *file = ledger->job.outputs[claim->output].file;
  job_load(&ledger->other, earlier->job);
  if (earlier->job == claim->job)
    REFUSE(ledger, "job %s would write both '%s' and '%s' to %s", ledger->job.id,
           outputs[earlier->output].name, outputs[claim->output].name, file);
  REFUSE(ledger, "jobs %s and %s would both write %s; output '%s' needs a name for each job",
         ledger->other.id, ledger->job.id, file, outputs[claim->output].name);
}

/* Each claim on the file must be on a tensor of its own. From here on that is its `place`. */
static void share_file(Ledger *ledger, Claim *claims, size_t count) {
  for (Claim *claim = claims; claim < claims + count; claim++) {
    job_load(&ledger->job, claim->job);
    const Location location = locate_output(ledger, &ledger->job, claim->output);
    const char *member = location.member + (*location.member == '/');
    claim->place = location.format->create_container ? hash_bytes(member, strlen(member), 0) : 0;
    unite(ledger->leaders, claims->job, claim->job);
  }
  qsort(claims, count, sizeof *claims, compare_claims);
  for (const Claim *claim = claims + 1; claim < claims + count; claim++) {
    if (claim[-1].place && claim[-1].place != claim->place) continue;
    job_load(&ledger->job, claim->job);
    refuse_pair(ledger, claim - 1, claim);
  }
}

static void share_files(Ledger *ledger) {
  Claim *claims = ledger->claims;
  size_t count = 0;
  for (size_t i = 0; i < ledger->claim_count; i++)
    if (ledger->leaders[claims[i].job] != DROPPED) claims[count++] = claims[i];
  for (size_t first = 0, end; first < count; first = end) {
    for (end = first + 1; end < count && claims[end].place == claims[first].place;) end++;
    if (end - first > 1) share_file(ledger, claims + first, end - first);
  }
}

/* ---- Units ----------------------------------------------------------------------------------- */

static int compare_units(const void *first, const void *second, void *context) {
  const int *leaders = context;
  const uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
  return leaders[a] != leaders[b] ? leaders[a] - leaders[b] : (int)a - (int)b;
}

static void arrange_units(Ledger *ledger) {
  Jobs *jobs = ledger->jobs;
  int *leaders = ledger->leaders, count = 0, kept = 0;
  uint32_t *order = ARENA_NEW(&ledger->arena, uint32_t, jobs->rows.count);
  for (int job = 0; job < jobs->rows.count; job++) {
    if (leaders[job] == DROPPED) continue;
    leaders[job] = leader_of(leaders, job);
    order[count++] = (uint32_t)job;
  }
  qsort_r(order, (size_t)count, sizeof *order, compare_units, leaders);
  for (int i = 0, unit = -1; i < count; i++) {
    const bool leads = leaders[order[i]] == (int)order[i];
    unit += leads;
    if (unit % ledger->shard.count != ledger->shard.index) continue;
    jobs->flags[kept] = leads ? 0 : JOB_FOLLOWS;
    order[kept++] = order[i];
  }
  rows_select(&jobs->rows, order, kept);
}

static void settle(void *context) {
  Ledger *ledger = context;
  const Jobs *jobs = ledger->jobs;
  ledger->finders = ARENA_NEW(&ledger->arena, PlaceFinder, jobs->slot_count);
  gather_claims(ledger);
  ledger->leaders = ARENA_NEW(&ledger->arena, int, jobs->rows.count);
  check_inputs(ledger);
  share_files(ledger);
  arrange_units(ledger);
}

bool claims_settle(Jobs *jobs, Shard shard, Folders *folders, Error *error) {
  Ledger ledger = {.jobs = jobs, shard, folders, .products = {folders}};
  const bool settled = job_open(&ledger.job, jobs, error) && job_open(&ledger.other, jobs, error) &&
                       arena_try(&ledger.arena, error, settle, &ledger) &&
                       buffer_check(&folders->names, error);
  job_close(&ledger.job);
  job_close(&ledger.other);
  buffer_free(&ledger.products.keys);
  arena_free(&ledger.arena);
  return settled;
}
