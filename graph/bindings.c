#include "graph/bindings.h"

#include <math.h>
#include <string.h>

#define REFUSE(bindings, ...) arena_fail((bindings)->arena, GRAPHRUN_ERROR_USAGE, __VA_ARGS__)

static Dimension *find_dimension(const Bindings *bindings, const char *name) {
  const int index = table_get(&bindings->dimension_names, name, strlen(name));
  return index < 0 ? nullptr : &bindings->dimensions[index];
}

static void declare_dimensions(Bindings *bindings, const Expression *shape) {
  for (int axis = 0; shape && axis < shape->count; axis++) {
    const char *name = shape->terms[axis].text;
    if (!name || find_dimension(bindings, name) ||
        graph_find(bindings->graph, GRAPHRUN_PARAM, name))
      continue;
    *table_slot(bindings->arena, &bindings->dimension_names, name, strlen(name)) =
        bindings->dimension_count;
    *ARENA_PUSH(bindings->arena, bindings->dimensions, bindings->dimension_count) =
        (Dimension){UNKNOWN_SIZE};
  }
}

static int64_t number_as_size(const Bindings *bindings, const char *name, Number number) {
  if (!number_is_size(number))
    REFUSE(bindings, "'%s' is a size, to be written as a whole number without a point, but is %s",
           name, number_label(number, GRAPHRUN_FLOAT64).text);
  return (int64_t)number.integer;
}

static Number parse_setting(const Bindings *bindings, graphrun_setting setting) {
  Number number;
  if (!setting.value || !number_parse(setting.value, &number))
    REFUSE(bindings, "the value '%.80s' for '%s' is not a number%s",
           setting.value ? setting.value : "", setting.name,
           setting.value && strchr(setting.value, ',') ? "; the decimal mark is a point" : "");
  return number;
}

static void set_param(Bindings *bindings, graphrun_setting setting) {
  const Element *param = graph_find(bindings->graph, GRAPHRUN_PARAM, setting.name);
  Dimension *dimension = find_dimension(bindings, setting.name);
  if (!param && !dimension)
    REFUSE(bindings, "the graph has no param or dimension '%s'%s", setting.name,
           graph_nearest(bindings->graph, GRAPHRUN_PARAM, setting.name).text);
  const Number number = parse_setting(bindings, setting);
  if (param)
    bindings->params[param->index] = arena_string(bindings->arena, setting.value);
  else
    *dimension = (Dimension){number_as_size(bindings, setting.name, number), "as it was set"};
}

static void set_nodata(Bindings *bindings, graphrun_setting setting) {
  const Element *input = graph_find(bindings->graph, GRAPHRUN_INPUT, setting.name);
  const Element *output = graph_find(bindings->graph, GRAPHRUN_OUTPUT, setting.name);
  if (!input && !output)
    REFUSE(bindings, "nodata is given for '%s', but the graph has no such input or output%s",
           setting.name, graph_nearest(bindings->graph, GRAPHRUN_INPUT, setting.name).text);
  if (!setting.value || !nodata_is_none(setting.value)) parse_setting(bindings, setting);
  const char *value = arena_string(bindings->arena, setting.value);
  if (input) bindings->input_nodata[input->index] = value;
  if (output) bindings->output_nodata[output->index] = value;
}

typedef struct WindowText {
  Bindings *bindings;
  const char *text;
} WindowText;

static void parse_window(void *context) {
  const WindowText *window = context;
  Arena *arena = window->bindings->arena;
  window->bindings->window = expression_parse_subscripts(arena, window->text);
}

void bindings_start(Bindings *bindings, Arena *arena, const Graph *graph,
                    const graphrun_options *options) {
  *bindings =
      (Bindings){arena, graph, ARENA_NEW(arena, const char *, graph->counts[GRAPHRUN_PARAM]),
                 ARENA_NEW(arena, const char *, graph->counts[GRAPHRUN_INPUT]),
                 ARENA_NEW(arena, const char *, graph->counts[GRAPHRUN_OUTPUT])};
  for (int i = 0; i < graph->counts[GRAPHRUN_INPUT]; i++)
    declare_dimensions(bindings, graph->elements[GRAPHRUN_INPUT][i]->shape);
  for (size_t i = 0; i < options->param_count; i++) set_param(bindings, options->params[i]);
  for (size_t i = 0; i < options->nodata_count; i++) set_nodata(bindings, options->nodata[i]);
  Error *error = arena->error;
  if (!overflow_parse(options->overflow, &bindings->overflow, GRAPHRUN_ERROR_USAGE, error) ||
      !backend_set_parse(options->backends, &bindings->backends, GRAPHRUN_ERROR_USAGE, error))
    arena_escape(arena);
  if (options->window &&
      !arena_try(arena, error, parse_window, &(WindowText){bindings, options->window})) {
    error_prefix(error, "the window");
    arena_escape(arena);
  }
}

Number bindings_param(const Bindings *bindings, const Element *param) {
  const char *given = bindings->params[param->index], *name = param->text.name;
  if (!given && !param->text.value)
    REFUSE(bindings, "it has no value; give one with -p %s=VALUE", name);
  return parse_setting(bindings, (graphrun_setting){name, given ? given : param->text.value});
}

int64_t bindings_dimension(const Bindings *bindings, const char *name) {
  const Dimension *dimension = find_dimension(bindings, name);
  return dimension ? dimension->size : UNKNOWN_SIZE;
}

static int64_t declared_size(const Bindings *bindings, const Term *term) {
  if (!term->text) return (int64_t)term->number.integer;
  const Element *param = graph_find(bindings->graph, GRAPHRUN_PARAM, term->text);
  return param ? number_as_size(bindings, term->text, bindings_param(bindings, param))
               : bindings_dimension(bindings, term->text);
}

Shape bindings_declared_shape(const Bindings *bindings, const Element *element) {
  if (!element->shape) return (Shape){1, {UNKNOWN_SIZE}};
  Shape shape = {element->shape->count};
  for (int axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = declared_size(bindings, &element->shape->terms[axis]);
  return shape;
}

static int64_t within_bounds(const Element *input, int axis, int64_t size) {
  if (!input->bounds) return size;
  return clamp64(size, input->bounds[axis].lowest, input->bounds[axis].highest);
}

static void accept_size(Bindings *bindings, const Element *input, const Shape *shape, int axis) {
  const Term *term = &input->shape->terms[axis];
  const int64_t declared = declared_size(bindings, term);
  Dimension *dimension = term->text ? find_dimension(bindings, term->text) : nullptr;
  const bool allowed = within_bounds(input, axis, shape->dims[axis]) == shape->dims[axis];
  if (dimension && declared == UNKNOWN_SIZE && allowed)
    *dimension = (Dimension){shape->dims[axis],
                             arena_printf(bindings->arena, "in input '%s'", input->text.name)};
  else if (declared != shape->dims[axis] && dimension && allowed)
    REFUSE(bindings, "its data has shape %s, but '%s' is %lld %s", shape_label(shape).text,
           term->text, (long long)declared, dimension->origin);
  else if (declared != shape->dims[axis] || !allowed)
    REFUSE(bindings, "its data has shape %s, but it is declared as (%s)", shape_label(shape).text,
           input->text.shape);
}

void bindings_accept_input(Bindings *bindings, const Element *input, const InputType *type) {
  if (input->dtype && input->dtype != type->dtype)
    REFUSE(bindings,
           "its data is %s, but it is declared as %s; inputs are checked, never converted",
           dtype_name(type->dtype), dtype_name(input->dtype));
  if (!bindings->first_shape) bindings->first_shape = &type->shape;
  if (!input->shape) return;
  if (input->shape->count != type->shape.rank)
    REFUSE(bindings, "its data has shape %s, but it is declared with rank %d: (%s)",
           shape_label(&type->shape).text, input->shape->count, input->text.shape);
  for (int axis = 0; axis < type->shape.rank; axis++)
    accept_size(bindings, input, &type->shape, axis);
}

/* Bounds do not say which sizes go together, so such an input follows the first one. */
static int64_t assume_size(const Bindings *bindings, const Element *input, int axis, int64_t size) {
  const Shape *first = input->bounds ? bindings->first_shape : nullptr;
  const int beside = first ? axis + first->rank - input->shape->count : -1;
  return within_bounds(input, axis, beside >= 0 ? first->dims[beside] : size);
}

InputType bindings_assume_input(const Bindings *bindings, const Element *input) {
  enum { ASSUMED_ELEMENTS = 1 << 22, SMALLEST_SIZE = 4 };
  InputType type = {input->dtype ? input->dtype : GRAPHRUN_FLOAT32,
                    bindings_declared_shape(bindings, input)};
  if (!input->shape && bindings->first_shape) type.shape = *bindings->first_shape;
  /* A size that other inputs do not name is kept modest: it may be broadcast against theirs. */
  double room = ASSUMED_ELEMENTS;
  int unknown = 0;
  for (int axis = 0; axis < type.shape.rank; axis++) {
    if (type.shape.dims[axis] == UNKNOWN_SIZE)
      unknown++;
    else
      room /= (double)max64(type.shape.dims[axis], 1);
  }
  const int shares = (int)max64(unknown, input->shape ? min64(bindings->dimension_count, 2) : 1);
  const int64_t size =
      max64((int64_t)exp2(floor(log2(room) / (shares ? shares : 1))), SMALLEST_SIZE);
  for (int axis = 0; axis < type.shape.rank; axis++)
    if (type.shape.dims[axis] == UNKNOWN_SIZE)
      type.shape.dims[axis] = assume_size(bindings, input, axis, size);
  return type;
}
