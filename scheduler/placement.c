#include "scheduler/placement.h"

/* The first node that names its backends is the one to look at. */
static const Element *pickiest_node(const Stage *stage) {
  for (int i = 0; i < stage->node_count; i++)
    if (!backend_set_is_empty(stage->nodes[i]->backends)) return stage->nodes[i];
  return stage->node_count ? stage->nodes[stage->node_count - 1] : NULL;
}

Placement place_stage(Arena *arena, const Graph *graph, const Stage *stage) {
  const Label allowed = backend_set_label(stage->backends);
  const char *absences = "";
  for (BackendSet left = stage->backends; !backend_set_is_empty(left);) {
    const BackendId best = backend_set_highest(left);
    Label detail;
    if (backend_get(best)->probe(&detail))
      return (Placement){
          best, arena_printf(arena, "the highest present of %s%s", allowed.text, absences)};
    absences = arena_printf(arena, "%s; %s: %s", absences, backend_name(best), detail.text);
    left = backend_set_difference(left, backend_set_of(best));
  }
  error_format(arena->error, GRAPHRUN_ERROR_BACKEND, "it may run only on %s%s", allowed.text,
               absences);
  if (pickiest_node(stage)) graph_blame(graph, pickiest_node(stage), arena->error);
  arena_escape(arena);
}
