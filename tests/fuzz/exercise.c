#include "tests/fuzz/exercise.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/graph.h"

enum { MOST_TENSORS = 32, MOST_ELEMENTS_RUN = 1 << 16, MOST_STEPS_RUN = 1 << 21, NAMED_SIZE = 3 };

void require(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "required: %s\n", what);
  abort();
}

bool succeeded(graphrun_status status, const graphrun_error *error) {
  require(status == error->status, "the status is the error's");
  require((status == GRAPHRUN_OK) == (error->message[0] == '\0'), "a failure has a message");
  return status == GRAPHRUN_OK;
}

char *text_of(const uint8_t *data, size_t size) {
  return memcpy(calloc(1, size + 1), data, size);
}

/* ---- Scratch files --------------------------------------------------------------------------- */

static char folder[PATH_MAX / 2];

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
  return remove(path);
}

static void remove_folder(void) {
  nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

const char *save(const char *name, const uint8_t *data, size_t size) {
  static char path[PATH_MAX];
  if (!folder[0]) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/graphrun-fuzz-XXXXXX", parent ? parent : P_tmpdir);
    require(mkdtemp(folder) && atexit(remove_folder) == 0, "a scratch folder");
  }
  snprintf(path, sizeof path, "%s/%s", folder, name);
  remove(path); /* truncating it would have the file system write it out */
  FILE *file = fopen(path, "wb");
  require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "a scratch file");
  return path;
}

/* ---- Buffers --------------------------------------------------------------------------------- */

typedef struct Buffers {
  int count;
  graphrun_tensor tensors[MOST_TENSORS];
  Shape shapes[MOST_TENSORS];
  int64_t strides[MOST_TENSORS][MAX_RANK];
} Buffers;

static size_t bytes_of(const Buffers *buffers, int i) {
  return (size_t)shape_count(&buffers->shapes[i]) * graphrun_dtype_size(buffers->tensors[i].dtype);
}

static bool add_buffer(Buffers *buffers, Dtype dtype, const Shape *shape) {
  if (buffers->count == MOST_TENSORS || !shape_is_sane(shape)) return false;
  const int i = buffers->count++;
  buffers->shapes[i] = *shape;
  buffers->tensors[i] =
      (graphrun_tensor){.dtype = dtype, .rank = shape->rank, .shape = buffers->shapes[i].dims};
  return true;
}

static bool are_small(const Buffers *buffers) {
  bool small = true;
  for (int i = 0; i < buffers->count; i++)
    small &= shape_count(&buffers->shapes[i]) <= MOST_ELEMENTS_RUN;
  return small;
}

/* In C order, or in Fortran's. Sizes are exact, so that the sanitizer sees any overrun. */
static void allocate_buffers(Buffers *buffers, bool fortran) {
  for (int i = 0; i < buffers->count; i++) {
    graphrun_tensor *tensor = &buffers->tensors[i];
    int axes[MAX_RANK];
    for (int at = 0; at < tensor->rank; at++) axes[at] = fortran ? tensor->rank - 1 - at : at;
    strides_in_order(&buffers->shapes[i], dtype_size(tensor->dtype), axes, buffers->strides[i]);
    tensor->strides = buffers->strides[i];
    tensor->data = calloc(1, bytes_of(buffers, i));
  }
}

static void free_buffers(Buffers *buffers) {
  for (int i = 0; i < buffers->count; i++) free(buffers->tensors[i].data);
}

static char *element_at(const graphrun_tensor *tensor, int64_t position) {
  char *element = tensor->data;
  for (int axis = tensor->rank - 1; axis >= 0; position /= tensor->shape[axis--])
    element += position % tensor->shape[axis] * tensor->strides[axis];
  return element;
}

/* Integers are small, so that most can serve as indices, and floats are finite. */
static void fill_buffers(const Buffers *buffers) {
  for (int i = 0; i < buffers->count; i++) {
    const graphrun_tensor *tensor = &buffers->tensors[i];
    const int size = dtype_size(tensor->dtype), part = dtype_size(dtype_part(tensor->dtype));
    for (int64_t at = 0; at < shape_count(&buffers->shapes[i]); at++) {
      char *element = element_at(tensor, at);
      element[0] = (char)((at * 7 + i) % 3);
      for (int end = part; end <= size && dtype_is(tensor->dtype, KINDS_INEXACT); end += part)
        element[end - 1] = (char)(0x3f + at % 2 + at % 3 / 2 * 0x80), element[end - 2] = (char)at;
    }
  }
}

static void require_same(const Buffers *a, const Buffers *b) {
  for (int i = 0; i < a->count; i++) {
    const graphrun_tensor *x = &a->tensors[i], *y = &b->tensors[i];
    require(x->length == y->length, "one length");
    for (int64_t at = 0; at < shape_count(&a->shapes[i]); at++)
      require(memcmp(element_at(x, at), element_at(y, at), graphrun_dtype_size(x->dtype)) == 0,
              "one answer");
  }
}

static bool add_outputs(Buffers *outputs, const graphrun_plan *plan) {
  for (const graphrun_type *type; (type = graphrun_plan_output(plan, (size_t)outputs->count));) {
    Shape shape = {type->rank};
    for (int axis = 0; axis < type->rank; axis++) shape.dims[axis] = type->shape[axis];
    if (!add_buffer(outputs, type->dtype, &shape)) return false;
  }
  return true;
}

/* ---- Graphs ---------------------------------------------------------------------------------- */

static bool add_inputs(Buffers *inputs, const Graph *graph) {
  for (int i = 0; i < graph->counts[GRAPHRUN_INPUT]; i++) {
    const Element *input = graph->elements[GRAPHRUN_INPUT][i];
    Shape shape = {input->shape ? input->shape->count : 2, {NAMED_SIZE, NAMED_SIZE}};
    for (int axis = 0; input->shape && axis < shape.rank; axis++) {
      const Term *size = &input->shape->terms[axis];
      shape.dims[axis] = size->text ? NAMED_SIZE : (int64_t)size->number.integer;
    }
    if (!add_buffer(inputs, input->dtype ? input->dtype : GRAPHRUN_FLOAT32, &shape)) return false;
  }
  return true;
}

static void count_steps(void *context, const graphrun_stage *stage) {
  double steps = (double)(stage->instructions + stage->read_count + 1);
  for (int axis = 0; axis < stage->rank; axis++) steps *= (double)stage->shape[axis];
  *(double *)context += steps;
}

static bool is_quick(const graphrun_plan *plan, const Buffers *inputs, const Buffers *outputs) {
  graphrun_error error;
  double steps = 0;
  return succeeded(graphrun_plan_stages(plan, inputs->tensors, outputs->tensors, count_steps,
                                        &steps, &error),
                   &error) &&
         steps <= MOST_STEPS_RUN && are_small(inputs) && are_small(outputs);
}

static void summarise(const graphrun_plan *plan, const Buffers *inputs) {
  graphrun_summary summaries[MOST_TENSORS];
  graphrun_tensor outputs[MOST_TENSORS];
  graphrun_error error;
  for (int i = 0; i < MOST_TENSORS; i++) outputs[i] = (graphrun_tensor){.summary = &summaries[i]};
  succeeded(graphrun_run(plan, inputs->tensors, outputs, nullptr, &error), &error);
}

static void run_in_two_layouts(const graphrun_plan *plan, const Buffers *inputs,
                               const Buffers *outputs) {
  Buffers results[2] = {*outputs, *outputs};
  graphrun_error errors[2];
  for (int fortran = 0; fortran < 2; fortran++) {
    Buffers given = *inputs;
    allocate_buffers(&given, fortran);
    allocate_buffers(&results[fortran], fortran);
    fill_buffers(&given);
    graphrun_error *error = &errors[fortran];
    succeeded(graphrun_run(plan, given.tensors, results[fortran].tensors, nullptr, error), error);
    if (fortran && inputs->count % 2) summarise(plan, &given);
    free_buffers(&given);
  }
  require(errors[0].status == errors[1].status, "one outcome");
  if (errors[0].status == GRAPHRUN_OK) require_same(&results[0], &results[1]);
  free_buffers(&results[0]);
  free_buffers(&results[1]);
}

void exercise_graph(graphrun_graph *graph) {
  const graphrun_options options = {.backends = "cpu", .threads = 1, .memory = 1 << 30};
  Buffers inputs = {}, outputs = {};
  graphrun_plan *plan = nullptr;
  graphrun_error error;
  if (add_inputs(&inputs, graph) &&
      succeeded(graphrun_plan_create(graph, inputs.tensors, &options, &plan, &error), &error) &&
      add_outputs(&outputs, plan) && is_quick(plan, &inputs, &outputs))
    run_in_two_layouts(plan, &inputs, &outputs);
  graphrun_plan_free(plan);
  graphrun_graph_free(graph);
}

/* ---- Files ----------------------------------------------------------------------------------- */

static bool read_tensor(const graphrun_graph *copy, const char *place, bool map, Buffers *result) {
  const graphrun_options options = {.threads = 1, .memory = 1 << 30, .map_files = map};
  const graphrun_tensor input = {place};
  graphrun_plan *plan;
  graphrun_error error;
  bool read = succeeded(graphrun_plan_create(copy, &input, &options, &plan, &error), &error) &&
              add_outputs(result, plan) && are_small(result);
  if (read) allocate_buffers(result, false);
  read = read && succeeded(graphrun_run(plan, &input, result->tensors, nullptr, &error), &error);
  graphrun_plan_free(plan);
  return read;
}

static void read_both_ways(void *path, const graphrun_stored *tensor) {
  char place[PATH_MAX];
  if (strchr(tensor->name, '/')) return;
  snprintf(place, sizeof place, "%s%s%s", (char *)path, *tensor->name ? ":" : "", tensor->name);
  graphrun_graph *copy;
  require(graphrun_graph_create(nullptr, &copy, nullptr) == GRAPHRUN_OK &&
              graphrun_graph_add_statements(copy, "x", nullptr) == GRAPHRUN_OK,
          "a graph that copies");
  Buffers mapped = {}, streamed = {};
  const bool read = read_tensor(copy, place, true, &mapped);
  require(read == read_tensor(copy, place, false, &streamed), "one outcome");
  if (read) require_same(&mapped, &streamed);
  free_buffers(&mapped);
  free_buffers(&streamed);
  graphrun_graph_free(copy);
}

void exercise_file(const char *path) {
  graphrun_error error;
  succeeded(graphrun_file_list(path, read_both_ways, (void *)path, &error), &error);
}
