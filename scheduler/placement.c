#include "scheduler/placement.h"

#include <string.h>

#include "backends/device/needs.h"
#include "scheduler/feeding.h"

enum { MOST_STATEMENTS = 4096 }; /* compilers take minutes over much more */

static const char too_dear[] = "it would cost more than it saves";

static const Element *naming_node(const Stage *stage) {
  for (int i = 0; i < stage->node_count; i++)
    if (!backend_set_is_empty(stage->nodes[i]->backends)) return stage->nodes[i];
  return nullptr;
}

[[noreturn]] static void blame_stage(const Placer *placer, const Stage *stage) {
  const Element *node = naming_node(stage);
  if (!node && stage->node_count) node = stage->nodes[stage->node_count - 1];
  if (node) graph_blame(placer->graph, node, placer->arena->error);
  arena_escape(placer->arena);
}

/* A set of all three looks the same whether or not somebody wrote it. */
static bool is_named(const Placer *placer, const Stage *stage) {
  return !backend_set_is_empty(backend_set_union(placer->named, placer->graph->backends)) ||
         !backend_set_has(stage->backends, BACKEND_CPU) || naming_node(stage);
}

/* A stage that only copies or checks may be no node's work. It goes wherever its data is, or the
 * rest of the run. */
BackendSet allowed_backends(const Placer *placer, const Stage *stage) {
  const bool follows_data = !stage->node_count && residence_anchor(placer->residence, stage);
  const BackendSet own = follows_data ? backend_set_all() : stage->backends;
  if (!backend_set_equal(own, backend_set_all()) || naming_node(stage)) return own;
  if (!backend_set_is_empty(placer->named)) return placer->named;
  return backend_set_is_empty(placer->graph->backends) ? own : placer->graph->backends;
}

/* ---- Data on a device pulls the run's stages there ------------------------------------------- */

static bool is_pulled(const Placer *placer, const Stage *stage) {
  return placer->residence->witness &&
         backend_set_has(allowed_backends(placer, stage), BACKEND_CUDA);
}

/* Only where a backend is named, since any other stage may yet fall back on the CPU. */
static const Device *only_device(const Placer *placer, const Stage *stage) {
  if (placer->cpu_only || !is_named(placer, stage)) return nullptr;
  const Placement placement = place_stage(placer, stage);
  return placement.fleet.count == 1 ? placement.fleet.devices[0] : nullptr;
}

static void keep_temporaries(const Placer *placer, const Fused *fused) {
  const Device *home = nullptr;
  for (int i = 0; !home && fused->temporary_count && i < fused->stage_count; i++)
    home = only_device(placer, &fused->stages[i]);
  if (!home) return;
  residence_settle(placer->arena, placer->residence, home, fused);
  for (const Stage *stage = fused->stages; stage < fused->stages + fused->stage_count; stage++)
    if (only_device(placer, stage) != home) residence_evict(placer->residence, stage);
}

void place_residents(const Placer *placer, const Fused *fused) {
  if (!placer->residence->witness && !placer->has_ranks) keep_temporaries(placer, fused);
  for (int i = 0; placer->residence->witness && i < fused->stage_count; i++) {
    const Stage *stage = &fused->stages[i];
    if (is_pulled(placer, stage)) continue;
    residence_evict(placer->residence, stage);
    const Array *anchor = residence_anchor(placer->residence, stage);
    if (!anchor) continue;
    error_format(placer->arena->error, GRAPHRUN_ERROR_BACKEND,
                 "it may run only on %s, but '%s' is on a CUDA device",
                 backend_set_label(allowed_backends(placer, stage)).text, anchor->name);
    blame_stage(placer, stage);
  }
}

static Placement place_in_residence(const Placer *placer) {
  const Residence *residence = placer->residence;
  return (Placement){BACKEND_CUDA,
                     arena_printf(placer->arena, "'%s' is on %s", residence->witness->name,
                                  residence->device->name),
                     {{residence->device}, 1},
                     true};
}

/* ---- Otherwise the highest backend that can take it ------------------------------------------ */

static bool is_too_long(const Stage *stage) {
  int statements = 0;
  for (int i = 0; i < stage->instruction_count; i++)
    statements += stage->instructions[i].needed && instruction_computes(&stage->instructions[i]);
  return statements > MOST_STATEMENTS;
}

/* What rules a backend out before its driver is loaded, or null. */
static const char *objection(const Placer *placer, const Stage *stage, BackendId backend) {
  const Driver *driver = driver_of(backend);
  if (!driver) return "not built";
  if (!is_named(placer, stage)) {
    if (!feeding_pays(stage, driver, driver->best_worth, placer->threads)) return too_dear;
    if (!driver->may_have_gpu()) return "no GPU";
  }
  if (is_too_long(stage) && backend_set_has(allowed_backends(placer, stage), BACKEND_CPU))
    return "the kernel would be too long";
  return nullptr;
}

static bool is_worth_using(const Placer *placer, const Stage *stage, const Device *device) {
  return is_named(placer, stage) ||
         feeding_pays(stage, device->driver, device->worth, placer->threads);
}

/* Adds to the reason so far why each higher backend drops out. */
static Placement place_among(const Placer *placer, const Stage *stage, BackendSet left,
                             const char *reason) {
  while (!backend_set_is_empty(left)) {
    const BackendId best = backend_set_highest(left);
    if (best == BACKEND_CPU) return (Placement){best, reason};
    Label absence;
    const char *flaw = objection(placer, stage, best);
    if (!flaw) {
      const Fleet fleet = fleet_choose(best, stage_needs(stage), is_named(placer, stage), &absence);
      if (fleet.count && is_worth_using(placer, stage, fleet.devices[0]))
        return (Placement){
            best, arena_printf(placer->arena, "%s; on %s", reason, fleet_label(&fleet).text),
            fleet};
      flaw = fleet.count ? too_dear : absence.text;
    }
    reason = arena_printf(placer->arena, "%s; %s: %s", reason, backend_name(best), flaw);
    left = backend_set_difference(left, backend_set_of(best));
  }
  error_format(placer->arena->error, GRAPHRUN_ERROR_BACKEND, "%s", reason);
  blame_stage(placer, stage);
}

Placement place_stage(const Placer *placer, const Stage *stage) {
  if (placer->cpu_only) return (Placement){BACKEND_CPU, LOST_TO_FORK};
  if (is_pulled(placer, stage)) return place_in_residence(placer);
  const BackendSet allowed = allowed_backends(placer, stage);
  const char *reason =
      backend_set_equal(allowed, backend_set_all()) && !is_named(placer, stage)
          ? "no backend is named"
          : arena_printf(placer->arena, "it may run only on %s", backend_set_label(allowed).text);
  return place_among(placer, stage, allowed, reason);
}

Placement place_again(const Placer *placer, const Stage *stage, const Placement *failed) {
  Error *error = placer->arena->error;
  error_prefix(error, "%s", backend_name(failed->backend));
  if (is_named(placer, stage) || failed->in_residence) blame_stage(placer, stage);
  const BackendSet lower = {backend_set_of(failed->backend).bits - 1};
  const char *reason = arena_printf(placer->arena, "%s; %.*s", failed->reason,
                                    (int)strcspn(error->message, "\n"), error->message);
  error->status = GRAPHRUN_OK;
  return place_among(placer, stage,
                     backend_set_intersection(allowed_backends(placer, stage), lower), reason);
}
