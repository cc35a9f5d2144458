/* Reading a large file once, in order, is as fast as mapping it, and takes no memory. So a file is
 * mapped only if it is small, or is read many times over or out of order, and fits the budget. */
#include "api/mapping.h"

enum { SMALL_FILE = 8 << 20 };

/* The elements of the largest value, and of the largest that a view or a gather takes from. */
typedef struct Largest {
  int64_t value, rearranged, table;
} Largest;

static Largest find_largest(const Program *program) {
  Largest largest = {};
  for (ValueId id = 0; id < program->value_count; id++) {
    const Value *value = value_of(program, id);
    const int64_t source = shape_count(value_of(program, value->operands[0])->shape);
    largest.value = max64(largest.value, shape_count(value->shape));
    if (value->kind == VALUE_GATHER) largest.table = max64(largest.table, source);
    if (value->kind == VALUE_VIEW || value->kind == VALUE_RESHAPE || value->kind == VALUE_GATHER)
      largest.rearranged = max64(largest.rearranged, source);
  }
  return largest;
}

static int64_t budget_for(const Plan *plan, int64_t bytes) {
  if (plan->resources.memory) return plan->resources.memory;
  return (bytes > SMALL_FILE ? machine_get() : machine_assumed())->free_bytes / 2;
}

const bool *choose_mapped_inputs(Plan *plan, const Program *program) {
  const Largest largest = find_largest(program);
  bool *mapped = ARENA_NEW(&plan->arena, bool, plan->input_count);
  int64_t taken = 0;
  for (int i = 0; i < plan->input_count; i++) {
    const InputType *type = &plan->inputs[i];
    const int64_t count = shape_count(&type->shape), bytes = count * dtype_size(type->dtype);
    if (bytes > SMALL_FILE && count == largest.value && count > largest.rearranged &&
        !type->transposed)
      continue;
    /* A table would otherwise be copied whole, though few of its pages may ever be touched. */
    mapped[i] = (count == largest.table && !plan->resources.memory) ||
                taken + bytes <= budget_for(plan, taken + bytes) / 4;
    if (mapped[i]) taken += bytes;
  }
  return mapped;
}
