/* Planning: learns the inputs' types, and from them the outputs'. */
#include "api/plan.h"

#include <stdlib.h>

#include "api/call.h"
#include "api/mapping.h"
#include "api/variant.h"

const char *tensor_path(const graphrun_tensor *tensor, const Element *element) {
  if (tensor && tensor->file) return tensor->file;
  return tensor && (tensor->dtype || tensor->summary) ? nullptr : element->text.file;
}

Source *open_input(const Plan *plan, const Element *input, const char *path, const Shape *shape,
                   bool map, Catalogs *catalogs, Error *error) {
  const RawLayout raw = {input->dtype, *shape, input->offset, input->big_endian};
  const SourceRequest request = {.path = path,
                                 .raw = input->raw ? &raw : nullptr,
                                 .map = map,
                                 .name = input->text.name,
                                 .cache_bytes = plan->cache_bytes,
                                 .catalogs = catalogs};
  return tensor_file_open(&request, error);
}

SinkRequest plan_sink_request(const Plan *plan, int output, const char *path, const Grid *grid) {
  const graphrun_type *type = &plan->output_types[output];
  const Element *element = plan->graph->elements[GRAPHRUN_OUTPUT][output];
  SinkRequest request = {.path = path,
                         .name = element->text.name,
                         .dtype = type->dtype,
                         .shape = {type->rank},
                         .variable_length = type->variable_length,
                         .nodata = type->nodata,
                         .compress = plan->compress,
                         .cache_bytes = plan->cache_bytes,
                         .grid = grid,
                         .folder = path == element->text.file ? element->folder : nullptr};
  for (int axis = 0; axis < type->rank; axis++) request.shape.dims[axis] = type->shape[axis];
  return request;
}

bool refuse_unbound(const Element *element, Error *error) {
  return FAIL(error, GRAPHRUN_ERROR_USAGE,
              "it has no data; give it a file or a buffer, as in -%c %s=FILE",
              element->kind == GRAPHRUN_INPUT ? 'i' : 'o', element->text.name);
}

bool plan_check_resources(const graphrun_options *options, Error *error) {
  enum { MOST_THREADS = 4096 };
  return (options->threads >= 0 && options->threads <= MOST_THREADS && options->memory >= 0) ||
         FAIL(error, GRAPHRUN_ERROR_USAGE,
              "threads must be at most %d, and neither it nor memory negative", MOST_THREADS);
}

/* ---- The inputs ------------------------------------------------------------------------------ */

typedef struct Planning {
  Plan *plan;
  const graphrun_tensor *inputs;
  const graphrun_options *options;
  Catalogs *catalogs;
  const Element *element; /* to blame */
  Source *source;         /* open at the moment */
} Planning;

static InputType type_of_buffer(Arena *arena, const graphrun_tensor *buffer) {
  if (!graphrun_dtype_name(buffer->dtype))
    arena_fail(arena, GRAPHRUN_ERROR_USAGE, "%d is no dtype", (int)buffer->dtype);
  if (buffer->rank < 0 || buffer->rank > MAX_RANK)
    arena_fail(arena, GRAPHRUN_ERROR_USAGE, "it has rank %d, and the limit is rank %d",
               buffer->rank, MAX_RANK);
  if (buffer->rank && !buffer->shape) arena_fail(arena, GRAPHRUN_ERROR_USAGE, "its shape is NULL");
  InputType type = {buffer->dtype, {buffer->rank}, buffer->byte_swapped};
  for (int axis = 0; axis < buffer->rank; axis++) type.shape.dims[axis] = buffer->shape[axis];
  if (!shape_is_sane(&type.shape))
    arena_fail(arena, GRAPHRUN_ERROR_USAGE, "no tensor can have shape %s",
               shape_label(&type.shape).text);
  return type;
}

static void close_source(Planning *planning) {
  if (planning->source) planning->source->methods->close(planning->source);
  planning->source = nullptr;
}

static InputType type_of_file(Planning *planning, const char *path) {
  Arena *arena = &planning->plan->arena;
  const Element *input = planning->element;
  const Shape declared = bindings_declared_shape(&planning->plan->bindings, input);
  int unknown = 0;
  for (int axis = 0; axis < declared.rank; axis++) unknown += declared.dims[axis] == UNKNOWN_SIZE;
  if (input->raw && unknown > 1)
    arena_fail(
        arena, GRAPHRUN_ERROR_USAGE,
        "the size of raw data gives only one dimension of (%s); set the others with -p NAME=SIZE",
        input->text.shape);
  const Source *source = planning->source =
      open_input(planning->plan, input, path, &declared, false, planning->catalogs, arena->error);
  if (!source) arena_escape(arena);
  const InputType type = {source->dtype,
                          source->shape,
                          source->byte_swapped,
                          arena_string(arena, source->nodata),
                          source->mask != nullptr,
                          .transposed = !strides_are_c_order(
                              &source->shape, dtype_size(source->dtype), source->strides)};
  close_source(planning);
  return type;
}

/* Data that knows its shape goes first, so that the rest can use its dimensions. */
typedef enum Turn { TURN_SHAPED, TURN_RAW, TURN_UNBOUND, TURN_COUNT } Turn;

static void type_input(Planning *planning, int index, Turn turn) {
  Plan *plan = planning->plan;
  const Element *input = planning->element = plan->graph->elements[GRAPHRUN_INPUT][index];
  const graphrun_tensor *tensor = planning->inputs ? &planning->inputs[index] : nullptr;
  const char *path = tensor_path(tensor, input);
  const bool in_buffer = !path && tensor && tensor->dtype;
  if (turn != (path && input->raw ? TURN_RAW : path || in_buffer ? TURN_SHAPED : TURN_UNBOUND))
    return;
  if (turn == TURN_UNBOUND && !planning->options->assume_unbound) {
    refuse_unbound(input, plan->arena.error);
    arena_escape(&plan->arena);
  }
  InputType *type = &plan->inputs[index];
  *type = path        ? type_of_file(planning, path)
          : in_buffer ? type_of_buffer(&plan->arena, tensor)
                      : bindings_assume_input(&plan->bindings, input);
  bindings_accept_input(&plan->bindings, input, type);
  plan->input_types[index] =
      (graphrun_type){type->dtype, type->shape.rank, type->shape.dims, type->nodata};
}

/* Ranks that share cores would pin their workers to the same ones. */
static Resources resources_of(const graphrun_options *options, BackendSet backends) {
  const Ranks *ranks = options->ranks;
  return (Resources){
      options->threads, ranks && !options->memory ? ranks->common.free_bytes / 2 : options->memory,
      options->compile, options->pin_threads && (!ranks || ranks->cpu_sharers == 1),
      backends,         ranks};
}

static void type_inputs(void *context) {
  Planning *planning = context;
  Plan *plan = planning->plan;
  Arena *arena = &plan->arena;
  const graphrun_options *options = planning->options;
  if (!plan_check_resources(options, arena->error)) arena_escape(arena);
  bindings_start(&plan->bindings, arena, plan->graph, options);
  plan->resources = resources_of(options, plan->bindings.backends);
  plan->compress = arena_string(arena, options->compress);
  plan->cache_bytes = options->memory / 8;
  plan->inputs = ARENA_NEW(arena, InputType, plan->input_count);
  plan->input_types = ARENA_NEW(arena, graphrun_type, plan->input_count);
  for (int turn = 0; turn < TURN_COUNT; turn++)
    for (int i = 0; i < plan->input_count; i++) type_input(planning, i, (Turn)turn);
}

Plan *plan_begin(const Graph *graph, const graphrun_tensor *inputs, const graphrun_options *options,
                 Catalogs *catalogs, Error *error) {
  Plan *plan = allocate(sizeof *plan, error);
  if (!plan) return nullptr;
  *plan = (Plan){.graph = graph, graph->counts[GRAPHRUN_INPUT], graph->counts[GRAPHRUN_OUTPUT]};
  Catalogs own_catalogs = {};
  Planning planning = {plan, inputs, options, catalogs ? catalogs : &own_catalogs};
  const bool typed = arena_try(&plan->arena, error, type_inputs, &planning);
  close_source(&planning);
  catalogs_close(&own_catalogs);
  if (typed) return plan;
  if (planning.element) graph_blame(graph, planning.element, error);
  graphrun_plan_free(plan);
  return nullptr;
}

/* ---- The outputs ----------------------------------------------------------------------------- */

typedef struct Completion {
  Plan *plan;
  bool map_files;
  Arena scratch;
  Lowered lowered;
} Completion;

static void lower_for_types(void *context) {
  Completion *completion = context;
  lower_graph(&completion->lowered, &completion->scratch, &completion->plan->bindings,
              completion->plan->inputs, nullptr);
}

static void type_outputs(void *context) {
  Completion *completion = context;
  Plan *plan = completion->plan;
  Arena *arena = &plan->arena;
  if (!arena_try(&completion->scratch, arena->error, lower_for_types, completion))
    arena_escape(arena);
  if (completion->map_files)
    plan->mapped = choose_mapped_inputs(plan, &completion->lowered.program);
  plan->output_types = ARENA_NEW(arena, graphrun_type, plan->output_count);
  for (int i = 0; i < plan->output_count; i++) {
    graphrun_type *type = &plan->output_types[i];
    *type = completion->lowered.outputs[i];
    type->shape = arena_copy(arena, type->shape, (size_t)type->rank * sizeof *type->shape);
    type->nodata = arena_string(arena, type->nodata);
    plan->key_words += layout_words(type);
  }
  for (int i = 0; i < plan->input_count; i++)
    plan->key_words += layout_words(&plan->input_types[i]);
}

bool plan_complete(Plan *plan, bool map_files, Error *error) {
  Completion completion = {plan, map_files};
  const bool completed = arena_try(&plan->arena, error, type_outputs, &completion);
  arena_free(&completion.scratch);
  return completed;
}

/* ---- The public calls ------------------------------------------------------------------------ */

graphrun_status graphrun_plan_create(const graphrun_graph *graph, const graphrun_tensor *inputs,
                                     const graphrun_options *options, graphrun_plan **plan,
                                     graphrun_error *error) {
  static const graphrun_options defaults;
  ApiCall call;
  error = api_enter(&call, error);
  if (!options) options = &defaults;
  *plan = plan_begin(graph, inputs, options, nullptr, error);
  if (*plan && !plan_complete(*plan, options->map_files, error)) {
    graphrun_plan_free(*plan);
    *plan = nullptr;
  }
  return api_leave(&call, *plan != nullptr);
}

void graphrun_plan_free(graphrun_plan *plan) {
  if (!plan) return;
  variants_free(plan->variants);
  arena_free(&plan->arena);
  free(plan);
}

const graphrun_type *graphrun_plan_input(const graphrun_plan *plan, size_t index) {
  return index < (size_t)plan->input_count ? &plan->input_types[index] : nullptr;
}

const graphrun_type *graphrun_plan_output(const graphrun_plan *plan, size_t index) {
  return index < (size_t)plan->output_count ? &plan->output_types[index] : nullptr;
}
