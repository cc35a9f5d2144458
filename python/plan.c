#include "python/plan.h"

#include "python/error.h"
#include "python/options.h"
#include "python/settings.h"

/* Some microseconds of work. To take the GIL back from a busy thread takes milliseconds. */
enum { MOST_ELEMENTS_IN_SMALL_RUN = 1 << 15 };

static double elements_in(const graphrun_plan *plan, size_t count,
                          const graphrun_type *(*type_at)(const graphrun_plan *, size_t)) {
  double total = 0;
  for (size_t i = 0; i < count; i++)
    total += (double)element_count(type_at(plan, i)->rank, type_at(plan, i)->shape);
  return total;
}

static bool is_small(const graphrun_plan *plan, const graphrun_graph *graph) {
  return elements_in(plan, graphrun_graph_count(graph, GRAPHRUN_INPUT), graphrun_plan_input) +
             elements_in(plan, graphrun_graph_count(graph, GRAPHRUN_OUTPUT),
                         graphrun_plan_output) <=
         MOST_ELEMENTS_IN_SMALL_RUN;
}

static bool ask_library(const PlanRequest *request, const graphrun_options *options,
                        graphrun_plan **plan) {
  graphrun_error error;
  PyThreadState *thread = PyEval_SaveThread();
  const graphrun_status status =
      graphrun_plan_create(request->graph, request->inputs, options, plan, &error);
  PyEval_RestoreThread(thread);
  return succeeded(status, &error);
}

static bool create_in_library(const PlanRequest *request, graphrun_plan **plan) {
  graphrun_options options = {.assume_unbound = request->assume_unbound};
  PyObject *params = settings_spell(request->params);
  if (params) options.params = settings_list(params, &options.param_count);
  const bool ok = options.params && options_apply(request->options, &options) &&
                  ask_library(request, &options, plan);
  PyMem_Free((void *)options.nodata);
  PyMem_Free((void *)options.params);
  Py_XDECREF(params);
  return ok;
}

Plan *plan_create(const PlanRequest *request) {
  Plan *plan = PyMem_New(Plan, 1);
  if (!plan) return (Plan *)PyErr_NoMemory();
  *plan = (Plan){.params = Py_NewRef(request->params), .users = 1};
  if (!create_in_library(request, &plan->library)) {
    plan_release(plan);
    return nullptr;
  }
  plan->is_small = is_small(plan->library, request->graph);
  return plan;
}

void plan_release(Plan *plan) {
  if (!plan || --plan->users > 0) return;
  graphrun_plan_free(plan->library);
  Py_DECREF(plan->params);
  PyMem_Free(plan);
}

static bool has_type(const graphrun_tensor *tensor, const graphrun_type *type) {
  if (tensor->dtype != type->dtype || tensor->rank != type->rank) return false;
  for (int axis = 0; axis < type->rank; axis++)
    if (tensor->shape[axis] != type->shape[axis]) return false;
  return true;
}

static bool answers(const Plan *plan, const PlanRequest *request) {
  for (size_t i = 0; i < request->input_count; i++)
    if (!has_type(&request->inputs[i], graphrun_plan_input(plan->library, i))) return false;
  return settings_equal(plan->params, request->params);
}

/* Shifts the plans before position `from` back, over it. */
static Plan *use_first(PlanCache *cache, int from, Plan *plan) {
  if (from > 0) memmove(cache->plans + 1, cache->plans, from * sizeof *cache->plans);
  plan->users++;
  return cache->plans[0] = plan;
}

Plan *plan_cached(PlanCache *cache, const PlanRequest *request) {
  for (int i = 0; i < cache->count; i++)
    if (answers(cache->plans[i], request)) return use_first(cache, i, cache->plans[i]);
  Plan *plan = plan_create(request);
  if (!plan) return nullptr;
  if (cache->count == CACHED_PLANS) plan_release(cache->plans[--cache->count]);
  return use_first(cache, cache->count++, plan);
}

void plan_cache_clear(PlanCache *cache) {
  while (cache->count > 0) plan_release(cache->plans[--cache->count]);
}
