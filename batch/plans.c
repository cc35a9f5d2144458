#include "batch/plans.h"

#include <stdlib.h>

#include "api/variant.h"
#include "batch/recipe.h"
#include "scheduler/workspace.h"

enum {
  IDLE_PLANS = 32,
  /* The least memory that it needs, and the least work worth sharing. */
  BYTES_FOR_A_WORKER = 4 << 20,
  SMALL_WORKSPACE = 256 << 10,
  USUAL_CACHE_BYTES = 64 << 20,
  WORK_WORTH_COMPILING = 300000000
};

struct KeptPlan {
  Plan *plan;
  uint64_t key, last_used;
  int users;
};

static bool mark_unwanted(Plans *plans, const Jobs *jobs, Error *error) {
  const Slot *outputs = jobs->slots + jobs->input_count;
  for (int i = 0; i < jobs->output_count; i++) {
    if (slot_is_filled(&outputs[i])) continue;
    if (!plans->unwanted && !(plans->unwanted = allocate((size_t)jobs->output_count, error)))
      return false;
    plans->unwanted[i] = true;
  }
  return true;
}

bool plans_open(Plans *plans, const Jobs *jobs, const graphrun_options *options, bool summarise,
                Error *error) {
  *plans = (Plans){PTHREAD_MUTEX_INITIALIZER, jobs->graph, *options, options->memory != 0};
  graphrun_options *own = &plans->options;
  if (!plan_check_resources(options, error)) return false;
  const Ranks *ranks = options->ranks;
  const Machine *machine = ranks ? &ranks->own : machine_get();
  if (!own->threads) own->threads = machine->threads;
  if (!own->memory) own->memory = machine->free_bytes / 2;
  own->pin_threads &= !ranks || ranks->cpu_sharers == 1;
  own->ranks = nullptr; /* a job is one rank's */
  plans->workers = (int)clamp64(own->memory / BYTES_FOR_A_WORKER, 1, own->threads);
  plans->capacity = plans->workers + IDLE_PLANS;
  return (plans->kept = allocate((size_t)plans->capacity * sizeof(KeptPlan), error)) &&
         (summarise || mark_unwanted(plans, jobs, error));
}

void plans_close(Plans *plans) {
  for (int i = 0; plans->kept && i < plans->capacity; i++) graphrun_plan_free(plans->kept[i].plan);
  free(plans->kept);
  free(plans->unwanted);
}

/* ---- Keeping them ---------------------------------------------------------------------------- */

uint64_t plans_settings_key(const Job *job, bool alone) {
  return recipe_of_params(job) + alone;
}

static uint64_t key_of(const Plan *plan, const Job *job, bool alone) {
  uint64_t key = plans_settings_key(job, alone);
  for (const InputType *type = plan->inputs; type < plan->inputs + plan->input_count; type++) {
    const int kind[] = {type->dtype, type->masked, type->shape.rank};
    key = hash_bytes(type->shape.dims, (size_t)type->shape.rank * sizeof(int64_t),
                     hash_bytes(kind, sizeof kind, hash_text(key, type->nodata)));
  }
  return key;
}

/* The plan with this key. If there is none, `fresh` takes the place of the least recently used, and
 * is exchanged for it; `fresh` may be null. */
static Plan *find_or_keep(Plans *plans, uint64_t key, Plan **fresh) {
  KeptPlan *found = nullptr, *oldest = nullptr;
  pthread_mutex_lock(&plans->lock);
  for (KeptPlan *kept = plans->kept; !found && kept < plans->kept + plans->capacity; kept++) {
    if (kept->plan && kept->key == key) found = kept;
    if (!kept->users && (!oldest || kept->last_used < oldest->last_used)) oldest = kept;
  }
  if (!found && fresh && oldest) {
    Plan *evicted = oldest->plan;
    *(found = oldest) = (KeptPlan){*fresh, key};
    *fresh = evicted;
  }
  if (found) found->users++, found->last_used = ++plans->clock;
  pthread_mutex_unlock(&plans->lock);
  return found ? found->plan : nullptr;
}

/* A plan that runs only once never earns a compiled kernel. So when much work has gone by, one plan
 * waits for the compiler, and those for other sizes then find its kernels in the cache. */
static bool should_compile(Plans *plans) {
  return plans->options.compile == GRAPHRUN_COMPILE_AUTO && plans->work > WORK_WORTH_COMPILING &&
         !atomic_exchange(&plans->compiled, true);
}

/* No file is mapped: one that was cut short would end the process, and with it the other jobs. */
static bool complete(Plans *plans, Plan *plan, Error *error) {
  plan->bindings.unwanted = plans->unwanted;
  if (!plan_complete(plan, /*map_files=*/false, error)) return false;
  if (!plans->has_budget && plan->cache_bytes > USUAL_CACHE_BYTES) plan->cache_bytes = 0;
  if (should_compile(plans)) plan->resources.compile = GRAPHRUN_COMPILE_WAIT;
  return true;
}

Plan *plans_take(Plans *plans, const Job *job, bool alone, Catalogs *catalogs, Error *error) {
  graphrun_options options = plans->options;
  options.params = job->params;
  options.param_count = job->param_count;
  options.assume_unbound = false;
  if (!alone) options.threads = 1, options.memory /= plans->workers, options.pin_threads = false;
  Plan *fresh = plan_begin(plans->graph, job->inputs, &options, catalogs, error);
  if (!fresh) return nullptr;
  const uint64_t key = key_of(fresh, job, alone);
  Plan *plan = find_or_keep(plans, key, nullptr);
  if (!plan && complete(plans, fresh, error)) plan = find_or_keep(plans, key, &fresh);
  graphrun_plan_free(fresh);
  return plan;
}

/* A plan keeps the memory of each worker that has run it, which would add up over many plans. */
static void shed_workspace(Schedule *schedule) {
  if (schedule->temporary_bytes + schedule->worker_bytes * (size_t)schedule->threads <=
      SMALL_WORKSPACE)
    return;
  Workspace *idle = nullptr;
  for (int i = 0; !idle && i < IDLE_WORKSPACES; i++)
    idle = atomic_exchange(&schedule->idle[i], nullptr);
  workspace_free(idle);
}

void plans_give_back(Plans *plans, Plan *plan) {
  if (!plan) return;
  for (Variant *variant = plan->variants; variant; variant = variant->next)
    shed_workspace(&variant->schedule);
  pthread_mutex_lock(&plans->lock);
  for (int i = 0; i < plans->capacity; i++) plans->kept[i].users -= plans->kept[i].plan == plan;
  pthread_mutex_unlock(&plans->lock);
}

/* ---- Sizes ----------------------------------------------------------------------------------- */

static double bytes_of(const graphrun_type *types, int count) {
  double total = 0;
  for (const graphrun_type *type = types; type < types + count; type++) {
    double bytes = dtype_size(type->dtype);
    for (int axis = 0; axis < type->rank; axis++) bytes *= (double)type->shape[axis];
    total += bytes;
  }
  return total;
}

double plan_bytes(const Plan *plan) {
  return bytes_of(plan->input_types, plan->input_count) +
         bytes_of(plan->output_types, plan->output_count);
}

Size plans_size_of(const Plans *plans, double bytes) {
  enum { BYTES_FOR_ANY_TEAM = 32 << 20 };
  const int64_t most = min64(BYTES_FOR_ANY_TEAM + (int64_t)plans->workers * BYTES_FOR_A_WORKER,
                             plans->options.memory / plans->workers);
  return bytes > (double)most ? SIZE_LARGE : SIZE_SMALL;
}

void plans_count_run(Plans *plans, const Schedule *schedule) {
  if (schedule->pass_count && plans->work <= WORK_WORTH_COMPILING)
    plans->work += (int64_t)(schedule->nanoseconds / schedule->pass_count);
}
