#include "api/binding.h"

#include <stdlib.h>
#include <string.h>

#include "backends/device/devices.h"
#include "graph/georeference.h"

/* One input or output while it is being bound. */
typedef struct Port {
  Binding *binding;
  int number;
  const Element *element;
  const graphrun_type *type;
  Error *error;
} Port;

static int tensor_count(const Binding *binding) {
  return binding->plan->input_count + binding->plan->output_count;
}

static const Element *element_of(const Binding *binding, int number) {
  const Plan *plan = binding->plan;
  return number < plan->input_count
             ? plan->graph->elements[GRAPHRUN_INPUT][number]
             : plan->graph->elements[GRAPHRUN_OUTPUT][number - plan->input_count];
}

bool binding_blame(const Binding *binding, int number, Error *error) {
  graph_blame(binding->plan->graph, element_of(binding, number), error);
  return false;
}

static Shape shape_of(int rank, const int64_t *dims) {
  if (!dims) return (Shape){};
  Shape shape = {(int)clamp64(rank, 0, MAX_RANK)};
  for (int axis = 0; axis < shape.rank; axis++) shape.dims[axis] = dims[axis];
  return shape;
}

static bool check_type(const Port *port, Dtype dtype, int rank, const int64_t *dims) {
  const graphrun_type *type = port->type;
  bool same = dtype == type->dtype && rank == type->rank && (dims || !rank);
  for (int axis = 0; same && axis < rank; axis++) same = dims[axis] == type->shape[axis];
  if (same) return true;
  const Shape given = shape_of(rank, dims), planned = shape_of(type->rank, type->shape);
  return FAIL(port->error, GRAPHRUN_ERROR_USAGE, "it is %s %s, but must be %s %s",
              graphrun_dtype_name(dtype) ? dtype_name(dtype) : "of no dtype",
              shape_label(&given).text, dtype_name(type->dtype), shape_label(&planned).text);
}

/* Null strides are those of C order. The stride of an axis of size 1 means nothing. */
static void write_layout(const Port *port, int64_t flags, const int64_t *strides,
                         const int64_t *tile) {
  const graphrun_type *type = port->type;
  int64_t *words = port->binding->words[port->number], dense = dtype_size(type->dtype);
  words[WORD_FLAGS] = flags;
  words[WORD_BUFFER] = -1;
  for (int axis = type->rank - 1; axis >= 0; dense *= max64(type->shape[axis--], 1)) {
    words[WORD_STRIDES + axis] = type->shape[axis] <= 1 ? 0 : strides ? strides[axis] : dense;
    words[WORD_STRIDES + type->rank + axis] = tile ? tile[axis] : 0;
  }
}

/* A device faults on a scalar that is not aligned, and then stays unusable. */
static bool bind_residence(const Port *port, const graphrun_tensor *buffer) {
  int64_t *words = port->binding->words[port->number];
  const int scalar_size = dtype_size(dtype_part(buffer->dtype));
  uintptr_t offsets = (uintptr_t)buffer->data;
  for (int axis = 0; axis < buffer->rank; axis++) offsets |= (uintptr_t)words[WORD_STRIDES + axis];
  if (offsets % (uintptr_t)scalar_size)
    return FAIL(port->error, GRAPHRUN_ERROR_USAGE,
                "on a device, its address and strides must be multiples of %d", scalar_size);
  if (buffer->cuda_device < 0 || buffer->cuda_device >= MOST_DEVICES)
    return FAIL(port->error, GRAPHRUN_ERROR_USAGE, "it is on CUDA device %d; the limit is 0 to %d",
                buffer->cuda_device, MOST_DEVICES - 1);
  words[WORD_FLAGS] |= (buffer->cuda_device + 1) << LAYOUT_DEVICE_SHIFT;
  return true;
}

static bool bind_buffer(const Port *port, const graphrun_tensor *buffer) {
  Binding *binding = port->binding;
  const bool is_output = port->element->kind == GRAPHRUN_OUTPUT;
  if (!check_type(port, buffer->dtype, buffer->rank, buffer->shape)) return false;
  if (!is_output && binding->plan->inputs[port->number].masked)
    return FAIL(port->error, GRAPHRUN_ERROR_USAGE,
                "it is a buffer, but a file with a mask was planned for");
  write_layout(port, buffer->byte_swapped ? LAYOUT_BYTE_SWAPPED : 0, buffer->strides, nullptr);
  if (buffer->on_cuda && !bind_residence(port, buffer)) return false;
  if (binding->dry_run && !buffer->data) return true;
  View *view = &binding->views[port->number];
  *view = view_make(buffer->data, dtype_size(buffer->dtype), buffer->rank, buffer->shape,
                    binding->words[port->number] + WORD_STRIDES);
  binding->endpoints[port->number].data = buffer->data;
  const char *flaw = !buffer->data && view->begin != view->end ? "its data is NULL"
                     : is_output && buffer->byte_swapped ? "it must be in this machine's byte order"
                     : is_output && view_overlaps_itself(view) ? "its elements overlap each other"
                                                               : nullptr;
  return !flaw || FAIL(port->error, GRAPHRUN_ERROR_USAGE, "%s", flaw);
}

static bool same_text(const char *a, const char *b) {
  return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool bind_source(const Port *port, const char *path) {
  const Plan *plan = port->binding->plan;
  Source *source =
      open_input(plan, port->element, path, &plan->inputs[port->number].shape,
                 plan->mapped && plan->mapped[port->number], port->binding->catalogs, port->error);
  if (!source) return false;
  port->binding->endpoints[port->number] = (Endpoint){(char *)source->memory, source};
  if (!check_type(port, source->dtype, source->shape.rank, source->shape.dims)) return false;
  if (!same_text(source->nodata, port->type->nodata) ||
      (source->mask != nullptr) != plan->inputs[port->number].masked)
    return FAIL(port->error, GRAPHRUN_ERROR_USAGE,
                "%s has another nodata or mask than was planned for", path);
  write_layout(port,
               (source->memory ? 0 : LAYOUT_STREAMED) |
                   (source->byte_swapped ? LAYOUT_BYTE_SWAPPED : 0),
               source->strides, source->memory ? nullptr : source->tile);
  return true;
}

static bool bind_tensor(const Port *port, const graphrun_tensor *tensor) {
  const bool is_output = port->element->kind == GRAPHRUN_OUTPUT;
  const bool *unwanted = port->binding->plan->bindings.unwanted;
  if (is_output && unwanted && unwanted[port->element->index]) {
    write_layout(port, 0, nullptr, nullptr);
    return true;
  }
  if (tensor && tensor->dtype && !tensor->file && !tensor->summary)
    return bind_buffer(port, tensor);
  const char *path = tensor_path(tensor, port->element);
  port->binding->has_files |= path != nullptr;
  if (path && !is_output) return bind_source(port, path);
  const bool summarised = is_output && tensor && tensor->summary;
  write_layout(port, path ? LAYOUT_STREAMED : summarised ? LAYOUT_SUMMARISED : 0, nullptr, nullptr);
  return path || summarised || port->binding->dry_run || refuse_unbound(port->element, port->error);
}

/* The output files of a run are made together, since several outputs may share one. */
typedef struct Outputs {
  Arena arena;
  Binding *binding;
  const graphrun_tensor *tensors;
} Outputs;

/* One plan serves files that lie in different places, so each run works this out anew. Null if no
 * input has a grid. */
static const Grid **find_output_grids(Arena *arena, const Binding *binding) {
  const Plan *plan = binding->plan;
  const Grid **grids = ARENA_NEW(arena, const Grid *, plan->input_count);
  bool any = false;
  for (int i = 0; i < plan->input_count; i++) {
    const Source *source = binding->endpoints[i].source;
    grids[i] = source ? source->grid : nullptr;
    any |= grids[i] != nullptr;
  }
  if (!any) return nullptr;
  Lowered lowered;
  lower_graph(&lowered, arena, &plan->bindings, plan->inputs, nullptr);
  return georeference(&lowered, plan->graph, grids);
}

Sink *binding_lent_sink(const Binding *binding, int number) {
  const int output = number - binding->plan->input_count;
  return binding->lent && output >= 0 ? binding->lent[output] : nullptr;
}

static void attach_sink(const Port *port, Sink *sink) {
  port->binding->endpoints[port->number].sink = sink;
  write_layout(port, LAYOUT_STREAMED, nullptr, sink->tile);
}

static void create_sinks(void *context) {
  Outputs *outputs = context;
  Arena *arena = &outputs->arena;
  Binding *binding = outputs->binding;
  const Plan *plan = binding->plan;
  const Grid **grids = find_output_grids(arena, binding);
  if (binding->dry_run) return;
  Port *ports = ARENA_NEW(arena, Port, plan->output_count);
  SinkRequest *requests = ARENA_NEW(arena, SinkRequest, plan->output_count);
  Sink **sinks = ARENA_NEW(arena, Sink *, plan->output_count);
  int count = 0, culprit = 0;
  for (int i = 0; i < plan->output_count; i++) {
    const int number = plan->input_count + i;
    const Port port = {binding, number, element_of(binding, number), &plan->output_types[i]};
    const char *path = tensor_path(outputs->tensors ? &outputs->tensors[i] : nullptr, port.element);
    Sink *lent = binding_lent_sink(binding, number);
    if (lent) attach_sink(&port, lent);
    if (lent || !path) continue;
    ports[count] = port;
    requests[count++] = plan_sink_request(plan, i, path, grids ? grids[i] : nullptr);
  }
  if (!tensor_files_create(requests, count, sinks, &culprit, arena->error)) {
    binding_blame(binding, ports[culprit].number, arena->error);
    arena_escape(arena);
  }
  for (int i = 0; i < count; i++) attach_sink(&ports[i], sinks[i]);
}

static bool bind_sinks(Binding *binding, const graphrun_tensor *tensors, Error *error) {
  Outputs outputs = {.binding = binding, tensors};
  const bool bound = arena_try(&outputs.arena, error, create_sinks, &outputs);
  arena_free(&outputs.arena);
  return bound;
}

/* Notes which input each output is, and refuses any other overlap. */
static bool check_overlap(void *context, int output, int other) {
  const Binding *binding = ((const Port *)context)->binding;
  Error *error = ((const Port *)context)->error;
  const View *views = binding->views;
  if (other < binding->plan->input_count && views_coincide(&views[output], &views[other])) {
    int64_t *buffer = &binding->words[output][WORD_BUFFER];
    if (*buffer < 0) *buffer = other;
    binding->words[other][WORD_BUFFER] = *buffer;
    return true;
  }
  if (!views_overlap(&views[output], &views[other])) return true;
  const Element *element = element_of(binding, other);
  error_format(error, GRAPHRUN_ERROR_USAGE,
               "its buffer overlaps that of %s '%s'; it may only be an input's very buffer",
               element_kind_names[element->kind], element->text.name);
  return binding_blame(binding, output, error);
}

static bool make_room(Binding *binding, Error *error) {
  const size_t count = (size_t)tensor_count(binding);
  const size_t bytes = count * (sizeof(Endpoint) + sizeof(View) + sizeof(int64_t *) + sizeof(int)) +
                       binding->plan->key_words * sizeof(int64_t);
  if (bytes > sizeof binding->room && !(binding->allocated = allocate(bytes, error))) return false;
  binding->endpoints = binding->allocated ? binding->allocated : binding->room;
  binding->views = (View *)(binding->endpoints + count);
  binding->words = (int64_t **)(binding->views + count);
  binding->key = (int64_t *)(binding->words + count);
  return true;
}

static bool bind_tensors(Binding *binding, const Plan *plan, const graphrun_tensor *inputs,
                         const graphrun_tensor *outputs, Error *error) {
  binding->plan = plan;
  binding->variant = binding->allocated = nullptr;
  binding->has_files = false;
  binding->own_catalogs = (Catalogs){};
  binding->lent = nullptr;
  binding->bound = 0;
  if (!make_room(binding, error)) return false;
  int64_t *words = binding->key;
  for (int number = 0; number < tensor_count(binding); number++) {
    const bool is_output = number >= plan->input_count;
    const int index = is_output ? number - plan->input_count : number;
    const graphrun_tensor *tensors = is_output ? outputs : inputs;
    const Port port = {binding, number, element_of(binding, number),
                       &(is_output ? plan->output_types : plan->input_types)[index], error};
    binding->endpoints[binding->bound++] = (Endpoint){};
    binding->views[number].begin = binding->views[number].end = 0;
    binding->words[number] = words;
    words += layout_words(port.type);
    if (!bind_tensor(&port, tensors ? &tensors[index] : nullptr))
      return binding_blame(binding, number, error);
  }
  int *order = (int *)words; /* the room after the key */
  return views_visit_neighbours(binding->views, plan->input_count, binding->bound, order,
                                check_overlap, &(Port){binding, .error = error});
}

bool binding_open_sources(Binding *binding, const Plan *plan, const graphrun_tensor *inputs,
                          const graphrun_tensor *outputs, Catalogs *catalogs, Error *error) {
  binding->dry_run = false;
  binding->catalogs = catalogs ? catalogs : &binding->own_catalogs;
  return bind_tensors(binding, plan, inputs, outputs, error);
}

bool binding_open_sinks(Binding *binding, const graphrun_tensor *outputs, Sink *const *sinks,
                        Error *error) {
  binding->lent = sinks;
  if (binding->has_files && !bind_sinks(binding, outputs, error)) return false;
  binding->variant = variant_get(binding->plan, binding->key, error);
  return binding->variant != nullptr;
}

bool binding_open(Binding *binding, const Plan *plan, const graphrun_tensor *inputs,
                  const graphrun_tensor *outputs, bool dry_run, Error *error) {
  binding->dry_run = dry_run;
  binding->catalogs = &binding->own_catalogs;
  return bind_tensors(binding, plan, inputs, outputs, error) &&
         binding_open_sinks(binding, outputs, nullptr, error);
}

void binding_close(Binding *binding) {
  for (int i = 0; binding->has_files && i < binding->bound; i++) {
    const Endpoint *endpoint = &binding->endpoints[i];
    if (endpoint->source) endpoint->source->methods->close(endpoint->source);
    if (endpoint->sink && !binding_lent_sink(binding, i))
      endpoint->sink->methods->close(endpoint->sink);
  }
  if (binding->has_files) catalogs_close(&binding->own_catalogs);
  variant_put(binding->variant);
  if (binding->allocated) free(binding->allocated);
}
