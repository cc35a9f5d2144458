/* Where backends part one stage from the next. Values fuse while their sets intersect, and while a
 * device's kernel stays short enough to compile. */
#include "backends/device/devices.h"
#include "backends/device/needs.h"
#include "scheduler/fuser.h"

enum {
  LEG_LENGTH = 1024, /* values */
  CHEAP = 8          /* so few values are computed again rather than stored */
};

static BackendSet named_set(const Value *value) {
  return backend_set_intersection((BackendSet){value->backends}, backend_set_all());
}

/* ---- What the devices support ---------------------------------------------------------------- */

/* The backends that each combination of needs rules out. */
typedef struct Support {
  BackendSet lacking[CAPABILITIES_ALL + 1];
} Support;

/* While every value may run on the CPU, no stage can be left without a backend, and so no driver is
 * loaded here. Otherwise only those are, that some value depends on. */
static Support survey_devices(const Program *program) {
  BackendSet needed = {};
  Support support = {};
  for (ValueId id = 1; id < program->value_count; id++)
    if (!backend_set_has(named_set(value_of(program, id)), BACKEND_CPU))
      needed = backend_set_union(needed, named_set(value_of(program, id)));
  for (BackendId backend = 0; backend < BACKEND_COUNT; backend++)
    for (int needs = 0; backend_set_has(needed, backend) && needs <= CAPABILITIES_ALL; needs++)
      if (!fleet_choose(backend, needs, true, &(Label){""}).count)
        support.lacking[needs] = backend_set_union(support.lacking[needs], backend_set_of(backend));
  return support;
}

static Capability value_needs(const Program *program, const Value *value) {
  const Dtype from = dtype_of_value(program, value->operands[0]);
  if (value->kind == VALUE_CAST) return cast_needs(from, value->dtype);
  if (value->kind == VALUE_PRIMITIVE || value->kind == VALUE_FOLD)
    return primitive_needs(value->primitive, from);
  return cast_needs(value->kind == VALUE_BITCAST ? from : value->dtype, value->dtype);
}

/* A set that would be empty stays, for placement to say what is wrong with each member. */
static BackendSet supported_set(const Program *program, const Support *support,
                                const Value *value) {
  if (value_is_leaf(value)) return named_set(value);
  const BackendSet left =
      backend_set_difference(named_set(value), support->lacking[value_needs(program, value)]);
  return backend_set_is_empty(left) ? named_set(value) : left;
}

/* ---- Long kernels ---------------------------------------------------------------------------- */

/* What cannot stay on the CPU is cut into legs, in the program's order, and a leg loads what
 * earlier ones computed. A value's size counts shared work twice, so it alone would cut too soon.
 */
static void cut_long_kernels(Fuser *fuser) {
  const int count = fuser->program->value_count;
  int *sizes = ARENA_NEW(fuser->arena, int, count);
  for (ValueId id = 1, leg = 0; id < count; id++) {
    const Value *value = value_of(fuser->program, id);
    const bool on_device =
        fuser->layouts->on_device || !backend_set_has(named_set(value), BACKEND_CPU);
    const ValueId *sources;
    for (int i = fused_sources(value, &sources); on_device && i--;) {
      const ValueId source = sources[i];
      fuser->stored[source] |= source < leg && sizes[source] > CHEAP;
      if (!fuser->stored[source]) sizes[id] = (int)min64(sizes[id] + sizes[source], LEG_LENGTH);
    }
    sizes[id] += !value_is_leaf(value);
    if (sizes[id] > LEG_LENGTH && id - leg > LEG_LENGTH) leg = id + 1;
  }
}

/* ---- Sets that do not intersect -------------------------------------------------------------- */

/* Gives what is left of a set once these values are fused beneath it; stores those that cannot be.
 */
static BackendSet fuse_beneath(Fuser *fuser, BackendSet set, const ValueId *values, int count) {
  for (int i = count; i--;) {
    const ValueId id = values[i];
    fuser->stored[id] |= !backend_set_overlaps(set, fuser->backends[id]);
    if (!fuser->stored[id]) set = backend_set_intersection(set, fuser->backends[id]);
  }
  return set;
}

void draw_borders(Fuser *fuser) {
  const Program *program = fuser->program;
  const Support support = survey_devices(program);
  if (program->value_count > LEG_LENGTH) cut_long_kernels(fuser);
  for (ValueId id = 1; id < program->value_count; id++) {
    const Value *value = value_of(program, id);
    const ValueId *sources;
    const int count = fused_sources(value, &sources);
    fuser->backends[id] =
        fuse_beneath(fuser, supported_set(program, &support, value), sources, count);
  }
  for (Root *root = fuser->roots; root < fuser->roots + fuser->root_count; root++) {
    ValueId values[MOST_ROOT_VALUES];
    const int count = root_values(root, values);
    root->backends = fuse_beneath(fuser, root->backends, values, count);
  }
}
