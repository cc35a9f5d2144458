/* Shows a plan's stages. */
#include <string.h>

#include "api/binding.h"
#include "api/call.h"

typedef struct Tour {
  Arena arena;
  const Schedule *schedule;
  void (*visit)(void *context, const graphrun_stage *stage);
  void *context;
} Tour;

/* A list in which no name stands twice. */
typedef struct Names {
  const char **names;
  size_t count;
  Table seen;
} Names;

static void add_name(Arena *arena, Names *list, const char *name) {
  int *known = table_slot(arena, &list->seen, name, strlen(name));
  if (*known < 0) *ARENA_PUSH(arena, list->names, list->count) = name;
  *known = 0;
}

static int count_computations(const Stage *stage) {
  int count = 0;
  for (int i = 0; i < stage->instruction_count; i++)
    count += stage->instructions[i].needed && instruction_computes(&stage->instructions[i]);
  return count;
}

static graphrun_stage describe_pass(Arena *arena, const Pass *pass) {
  const Stage *stage = pass->stage;
  Names nodes = {}, reads = {}, writes = {};
  for (int i = 0; i < stage->node_count; i++) add_name(arena, &nodes, stage->nodes[i]->text.name);
  for (int i = 0; i < stage->access_count; i++)
    if (stage->accesses[i].array)
      add_name(arena, i < stage->load_count ? &reads : &writes, stage->accesses[i].array->name);
  return (graphrun_stage){backend_name(pass->placement.backend),
                          pass->placement.reason,
                          nodes.count,
                          reads.count,
                          writes.count,
                          nodes.names,
                          reads.names,
                          writes.names,
                          stage->space.rank,
                          stage->space.dims,
                          pass->tiling.window.dims,
                          pass->tiling.windows,
                          count_computations(stage),
                          pass->threads};
}

static void visit_stages(void *context) {
  Tour *tour = context;
  for (int i = 0; i < tour->schedule->pass_count; i++) {
    const graphrun_stage shown = describe_pass(&tour->arena, &tour->schedule->passes[i]);
    tour->visit(tour->context, &shown);
  }
}

graphrun_status graphrun_plan_stages(const graphrun_plan *plan, const graphrun_tensor *inputs,
                                     const graphrun_tensor *outputs,
                                     void (*visit)(void *context, const graphrun_stage *stage),
                                     void *context, graphrun_error *error) {
  ApiCall call;
  Binding binding;
  Tour tour = {.visit = visit, context};
  error = api_enter(&call, error);
  bool done = binding_open(&binding, plan, inputs, outputs, true, error);
  if (done) {
    tour.schedule = &binding.variant->schedule;
    done = arena_try(&tour.arena, error, visit_stages, &tour);
  }
  arena_free(&tour.arena);
  binding_close(&binding);
  return api_leave(&call, done);
}
