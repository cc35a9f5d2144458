/* Explains a fault: replays its stage at that one point, follows the fault back to the check that
 * raised it, and puts that in words. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scheduler/run.h"

/* A stage, at one point of its space. */
typedef struct Replay {
  Run *run;
  const Stage *stage;
  int64_t point[MAX_RANK];
  Scalar *values; /* by instruction */
} Replay;

static int64_t row_at(const Map *map, int axis, const int64_t *point) {
  const int64_t *row = map_row(map, axis);
  int64_t index = row[0];
  for (int i = 0; i < map->space_rank; i++) index += row[1 + i] * point[i];
  return index;
}

/* The one element that a load or a gather reads; returns where it is in the array's layout. */
static int64_t find_element(const Replay *replay, const Instruction *load, Window *element) {
  const Access *access = &replay->stage->accesses[load->access];
  int64_t offset = 0;
  element->rank = access->map->rank;
  for (int axis = 0; axis < element->rank; axis++) {
    int64_t index = row_at(access->map, axis, replay->point);
    if (axis == access->gather_axis) index = (int64_t)replay->values[load->operands[0]];
    if (axis == element->rank - 1) index += load->lane / access->array->parts;
    element->axes[axis] = (Range){index, index + 1, 1};
    offset += index * access->array->layout.strides[axis];
  }
  return offset;
}

static bool read_element(Run *run, const Array *array, const Window *element, int64_t offset,
                         char *buffer) {
  if (array->layout.streamed) {
    Source *source = run_source(run, array);
    return source->methods->read(source, element, buffer, run->error);
  }
  char *at = run_memory(run, array) + offset;
  if (!residence_holds(&run->schedule->residence, array))
    return memcpy(buffer, at, (size_t)array_element_size(array));
  const Device *device = run->schedule->residence.device;
  const Transfer transfer = {run->resident, (int64_t)((uintptr_t)at - (uintptr_t)run->resident),
                             array_element_size(array), buffer};
  return device->driver->download(device, run_stream(run), transfer, run->error) &&
         device->driver->finish(device, run_stream(run), run->error);
}

static bool replay_load(const Replay *replay, const Instruction *load, Scalar *value) {
  const Access *access = &replay->stage->accesses[load->access];
  const Array *array = access->array;
  if (!array) {
    *value = (Scalar)row_at(access->map, 0, replay->point);
    return true;
  }
  Window element;
  char buffer[LARGEST_DTYPE_SIZE];
  const int64_t offset = find_element(replay, load, &element);
  if (!read_element(replay->run, array, &element, offset, buffer)) return false;
  *value = scalar_load(buffer, load->lane % array->parts, array->scalar);
  return true;
}

static Scalar replay_computation(const Replay *replay, const Instruction *instruction) {
  const Loops *loops = loops_for_this_cpu();
  const Dtype from = replay->stage->instructions[instruction->operands[0]].dtype;
  Scalar operands[MAX_OPERANDS] = {};
  for (int i = 0; i < instruction->operand_count; i++)
    operands[i] = replay->values[instruction->operands[i]];
  if (instruction->kind == INSTRUCTION_CAST)
    return loop_evaluate(loops->casts[from][instruction->dtype], operands, from,
                         instruction->dtype);
  if (instruction->kind != INSTRUCTION_PRIMITIVE) return operands[0];
  return loop_evaluate(loops->primitives[instruction->primitive][from], operands, from,
                       instruction->dtype);
}

static bool replay_stage(Replay *replay) {
  const Stage *stage = replay->stage;
  free(replay->values);
  replay->values = calloc((size_t)stage->instruction_count, sizeof(Scalar));
  if (!replay->values) return FAIL_NO_MEMORY(replay->run->error);
  for (int i = 0; i < stage->instruction_count; i++) {
    const Instruction *instruction = &stage->instructions[i];
    if (instruction->kind == INSTRUCTION_CONSTANT)
      replay->values[i] = instruction->bits;
    else if (instruction->kind > INSTRUCTION_GATHER)
      replay->values[i] = replay_computation(replay, instruction);
    else if (!replay_load(replay, instruction, &replay->values[i]))
      return false;
  }
  return true;
}

/* The operand through which a fault that holds has come, or NO_INSTRUCTION. */
static int guilty_operand(const Replay *replay, const Instruction *instruction) {
  if (instruction->kind == INSTRUCTION_PRIMITIVE && instruction->primitive == PRIMITIVE_SELECT)
    return instruction->operands[!replay->values[instruction->operands[CONDITION]]];
  for (int i = 0; i < instruction->operand_count; i++) {
    const int operand = instruction->operands[i];
    if (replay->stage->instructions[operand].carries_fault && replay->values[operand])
      return operand;
  }
  return NO_INSTRUCTION;
}

/* Finds the point at which a store wrote the byte at `offset` of a temporary, and gives its lane.
 */
static int find_point(const Stage *stage, const Access *store, int64_t offset, int64_t *point) {
  int64_t rest = offset - store->offset;
  for (int axis = 0; axis < stage->space.rank && rest >= 0; axis++) {
    point[axis] = store->strides[axis] ? rest / store->strides[axis] : 0;
    rest = point[axis] < stage->space.dims[axis] ? rest - point[axis] * store->strides[axis] : -1;
  }
  return rest >= 0 && rest < store->lanes ? (int)rest : -1;
}

/* Moves the replay to the stage that stored a fault, and returns the instruction there. */
static int follow_to_producer(Replay *replay, const Instruction *load) {
  const Array *array = replay->stage->accesses[load->access].array;
  Window element;
  const int64_t offset = find_element(replay, load, &element);
  const Schedule *schedule = replay->run->schedule;
  for (const Pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count; pass++)
    for (int i = 0; i < pass->stage->store_count; i++) {
      const Store *store = &pass->stage->stores[i];
      const Access *access = &pass->stage->accesses[store->access];
      if (access->array->role != array->role || access->array->index != array->index) continue;
      const int lane = find_point(pass->stage, access, offset, replay->point);
      replay->stage = pass->stage;
      if (lane >= 0) return store->values[lane];
    }
  return NO_INSTRUCTION;
}

static Label operand_label(const Replay *replay, const Instruction *check, int operand) {
  if (operand >= check->operand_count) return (Label){""};
  const int number = check->operands[operand];
  const Dtype dtype = replay->stage->instructions[number].dtype;
  return number_label(scalar_to_number(replay->values[number], dtype), dtype);
}

static void describe(const Replay *replay, const Instruction *check, const char *index) {
  static const char modes[] = "or set overflow to \"wrap\" or \"saturate\"";
  Error *error = replay->run->error;
  const Status fault = GRAPHRUN_ERROR_FAULT;
  const Label a = operand_label(replay, check, 1), b = operand_label(replay, check, 2);
  const char *op = check->site->op, *type = dtype_name(check->site->dtype),
             *comma = *b.text ? ", " : "";
  switch (check->site->kind) {
  case FAULT_OVERFLOW:
    error_format(
        error, fault,
        "%s(%s%s%s) overflows %s%s; cast an operand first, as in float32(x) or int64(x), %s", op,
        a.text, comma, b.text, type, index, modes);
    break;
  case FAULT_CAST:
    error_format(error, fault,
                 "the cast of %s overflows %s%s; clip it first, mask it with where, %s", a.text,
                 type, index, modes);
    break;
  case FAULT_DIVISION:
    error_format(
        error, fault,
        "%s(%s%s%s) is a division by zero in %s%s; guard it with where, cast to a float, %s", op,
        a.text, comma, b.text, type, index, modes);
    break;
  case FAULT_NEGATIVE_POWER:
    error_format(error, fault, "%s(%s, %s) raises %s to a negative power%s; cast to a float, %s",
                 op, a.text, b.text, type, index, modes);
    break;
  case FAULT_TOTAL:
    error_format(error, fault, "the %s, about %s, overflows %s%s; cast to float64 first, %s", op,
                 a.text, type, index, modes);
    break;
  case FAULT_INDEX:
    error_format(
        error, fault,
        "the index %s is out of range for size %s%s; clip it first, or guard it with where", a.text,
        b.text, index);
    break;
  case FAULT_NODATA:
    error_format(
        error, fault,
        "a valid element equals the nodata value %s%s; choose another nodata, or a wider type",
        a.text, index);
    break;
  }
  if (check->site->node) graph_blame(replay->run->schedule->graph, check->site->node, error);
}

static Shape index_of_point(const Replay *replay) {
  Shape index = {replay->stage->shape->rank};
  for (int axis = 0; axis < index.rank; axis++)
    index.dims[axis] = row_at(replay->stage->to_shape, axis, replay->point);
  return index;
}

static Label index_label(Shape index) {
  Label label = {""}, tuple = shape_label(&index);
  if (index.rank == 1)
    snprintf(label.text, sizeof label.text, " at index [%lld]", (long long)index.dims[0]);
  if (index.rank > 1)
    snprintf(label.text, sizeof label.text, " at index [%.*s]",
             (int)min64((int64_t)strlen(tuple.text) - 2, 200), tuple.text + 1);
  return label;
}

static void trace_fault(Replay *replay) {
  Shape index = index_of_point(replay);
  const Stage *first = replay->stage;
  if (!replay_stage(replay)) return;
  for (int at = replay->stage->fault; at != NO_INSTRUCTION && replay->values[at];) {
    const Instruction *instruction = &replay->stage->instructions[at];
    if (instruction->kind == INSTRUCTION_CHECK) {
      describe(replay, instruction, index_label(index).text);
      return;
    }
    const bool loaded =
        instruction->kind == INSTRUCTION_LOAD || instruction->kind == INSTRUCTION_GATHER;
    at = loaded ? follow_to_producer(replay, instruction) : guilty_operand(replay, instruction);
    if (!loaded && instruction->lane && at == instruction->operands[1] && replay->stage == first)
      index.dims[index.rank - 1] += instruction->lane;
    if (loaded && at != NO_INSTRUCTION && !replay_stage(replay)) return;
  }
  error_format(replay->run->error, GRAPHRUN_ERROR_FAULT,
               "an operation failed%s, but not when it was tried again; did an input change?",
               index_label(index).text);
}

void explain_fault(Run *run) {
  Replay replay = {run, run->schedule->passes[run->fault.pass].stage};
  int64_t rest = run->fault.position;
  for (int axis = replay.stage->space.rank - 1; axis >= 0; axis--) {
    replay.point[axis] = rest % replay.stage->space.dims[axis];
    rest /= replay.stage->space.dims[axis];
  }
  trace_fault(&replay);
  free(replay.values);
}
