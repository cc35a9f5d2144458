#include "cli/buffers.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "cli/report.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

size_t type_bytes(const graphrun_type *type) {
  size_t bytes = graphrun_dtype_size(type->dtype);
  for (int axis = 0; axis < type->rank; axis++) bytes *= (size_t)type->shape[axis];
  return bytes;
}

/* The kernel would grant more, and then kill the process that touched it. */
static bool fits_in_free_memory(size_t bytes) {
  graphrun_machine machine;
  graphrun_machine_get(&machine);
  return bytes <= (size_t)machine.free_bytes;
}

void *allocate_aligned(size_t bytes) {
  const bool large = bytes >= 2 * HUGE_PAGE_BYTES;
  if (large && !fits_in_free_memory(bytes)) return nullptr;
  void *data;
  if (posix_memalign(&data, large ? HUGE_PAGE_BYTES : CACHE_LINE_BYTES, bytes ? bytes : 1) != 0)
    return nullptr;
  if (large) madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

bool port_allocate(const Port *port, Error *error) {
  const graphrun_type *type = port->type;
  *port->tensor = (graphrun_tensor){.dtype = type->dtype,
                                    .rank = type->rank,
                                    .shape = type->shape,
                                    .data = allocate_aligned(type_bytes(type))};
  return port->tensor->data ||
         fail_with(error, GRAPHRUN_ERROR_MEMORY, "not enough memory to hold the %s of '%s'",
                   spell_size((double)type_bytes(type)).text, port->element->name);
}

/* A graph whose one output is the input as stored. The shape is given in numbers, since the
 * input's own may use params. */
static bool build_reader(const Port *input, graphrun_graph **graph, Error *error) {
  const ShapeText shape = spell_shape(input->type->rank, input->type->shape);
  graphrun_element source = *input->element;
  source.file = input->file;
  source.shape = shape.text;
  source.valid = source.nodata = nullptr;
  const graphrun_element copy = {.name = source.name};
  return graphrun_graph_create("reader", graph, error) == GRAPHRUN_OK &&
         graphrun_graph_add(*graph, GRAPHRUN_INPUT, &source, error) == GRAPHRUN_OK &&
         graphrun_graph_add(*graph, GRAPHRUN_OUTPUT, &copy, error) == GRAPHRUN_OK;
}

bool port_load(const Port *input, Error *error) {
  const graphrun_setting keep_every_value = {input->element->name, "none"};
  const graphrun_options options = {.nodata = &keep_every_value, .nodata_count = 1};
  graphrun_graph *graph = nullptr;
  graphrun_plan *plan = nullptr;
  const bool loaded = port_allocate(input, error) && build_reader(input, &graph, error) &&
                      graphrun_plan_create(graph, nullptr, &options, &plan, error) == GRAPHRUN_OK &&
                      graphrun_run(plan, nullptr, input->tensor, nullptr, error) == GRAPHRUN_OK;
  graphrun_plan_free(plan);
  graphrun_graph_free(graph);
  return loaded;
}
