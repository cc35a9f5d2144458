#include "graph/element.h"

#include <string.h>
#include <strings.h>

#include "core/spelling.h"

#define REFUSE(arena, ...) arena_fail(arena, GRAPHRUN_ERROR_GRAPH, __VA_ARGS__)

bool nodata_is_none(const char *text) {
  return strcasecmp(text, "none") == 0;
}

static Dtype parse_dtype(Arena *arena, const char *name) {
  const Dtype dtype = dtype_named(name);
  if (dtype) return dtype;
  Spelling spelling = {.word = name};
  for (int known = GRAPHRUN_BOOL; known < DTYPE_COUNT; known++)
    spelling_offer(&spelling, dtype_name((Dtype)known));
  REFUSE(arena, "unknown dtype '%s'%s", name, spelling_hint(&spelling).text);
}

static Number parse_number(Arena *arena, const char *attribute, const char *text) {
  Number number;
  if (!number_parse(text, &number))
    REFUSE(arena, "%s '%.80s' is not a number%s", attribute, text,
           strchr(text, ',') ? "; the decimal mark is a point" : "");
  return number;
}

static const Expression *parse_shape(Arena *arena, const char *text) {
  const Expression *shape = expression_of_list(arena, text);
  if (shape->count > MAX_RANK)
    REFUSE(arena, "the shape has %d axes, and the limit is rank %d", shape->count, MAX_RANK);
  for (const Term *term = shape->terms; term < shape->terms + shape->count; term++) {
    const Number size = term->number;
    const bool sound = term->kind == TERM_NAME ? !term->text[identifier_length(term->text)]
                                               : size.kind == KIND_SIGNED && size.integer >= 0 &&
                                                     size.integer <= MAX_ELEMENTS;
    if (!sound)
      REFUSE(arena, "shape '%.80s' must be whole numbers or names, parted by commas", text);
  }
  return shape;
}

/* Whether some numbers are parted by a bare comma and others by white space, as in "0,5 1,5". */
static bool mixes_separators(const char *text) {
  bool bare_comma = false, bare_space = false;
  for (size_t gap; *(text += strcspn(text, ", \t\r\n")); text += gap) {
    gap = strspn(text, ", \t\r\n");
    bare_comma |= gap == 1 && *text == ',' && text[1];
    bare_space |= text[gap] && !memchr(text, ',', gap);
  }
  return bare_comma && bare_space;
}

static const Expression *parse_values(Arena *arena, const char *text, bool counted) {
  if (strstr(text, ",,")) REFUSE(arena, "a value is missing between two commas");
  if (!counted && mixes_separators(text + strspn(text, " \t\r\n")))
    REFUSE(arena, "value '%.80s' is ambiguous; the decimal mark is a point, and rows need a shape",
           text);
  const Expression *values = expression_of_list(arena, text);
  for (Term *term = values->terms; term < values->terms + values->count; term++)
    if (term->kind == TERM_NAME)
      *term = (Term){.kind = TERM_NUMBER, .number = parse_number(arena, "value", term->text)};
  return values;
}

static const Expression *parse_computation(Arena *arena, const Element *element) {
  const graphrun_element *text = &element->text;
  if (text->expr && (text->op || text->inputs))
    REFUSE(arena, "give either expr, or op with inputs, not both");
  if (text->expr) return expression_parse(arena, text->expr);
  if (text->op && text->inputs) return expression_of_op(arena, text->op, text->inputs);
  if (text->op || text->inputs || element->kind == GRAPHRUN_NODE)
    REFUSE(arena, "it needs either expr, or op with inputs");
  if (text->overflow || text->backends)
    REFUSE(arena,
           "it only exports a value; put overflow and backends on the node that computes it");
  return NULL;
}

static void parse_raw_layout(Arena *arena, Element *element) {
  const graphrun_element *text = &element->text;
  if (!text->format) {
    if (text->offset || text->byteorder) REFUSE(arena, "offset and byteorder need format=\"raw\"");
    return;
  }
  if (strcasecmp(text->format, "raw") != 0)
    REFUSE(arena, "unknown format '%s'; only \"raw\" is ever named", text->format);
  if (!text->dtype) REFUSE(arena, "raw data needs a dtype");
  element->raw = true;
  element->big_endian = text->byteorder && strcasecmp(text->byteorder, "big") == 0;
  if (text->byteorder && !element->big_endian && strcasecmp(text->byteorder, "little") != 0)
    REFUSE(arena, "unknown byteorder '%s'; use little or big", text->byteorder);
  if (!text->offset) return;
  const Number offset = parse_number(arena, "offset", text->offset);
  if (offset.kind != KIND_SIGNED || offset.integer < 0 || offset.integer > MAX_ELEMENTS)
    REFUSE(arena, "offset '%s' is not a number of bytes", text->offset);
  element->offset = (int64_t)offset.integer;
}

static bool climbs_out(const char *path) {
  if (*path == '/') return true;
  for (size_t length; *path; path += length + (path[length] == '/')) {
    length = strcspn(path, "/");
    if (length == 2 && strncmp(path, "..", 2) == 0) return true;
  }
  return false;
}

static const char *locate_file(Arena *arena, const Element *element, const char *graph_path) {
  const char *file = element->text.file;
  if (!*file) REFUSE(arena, "file is empty");
  if (strstr(file, "://") || strncmp(file, "/vsi", 4) == 0)
    REFUSE(arena, "file '%s' is not a local path", file);
  if (element->kind == GRAPHRUN_OUTPUT && element->line && climbs_out(file))
    REFUSE(arena, "file '%s' must stay below the graph's folder; use -o to write elsewhere", file);
  const char *slash = graph_path ? strrchr(graph_path, '/') : NULL;
  if (!slash || *file == '/') return file;
  return arena_printf(arena, "%.*s/%s", (int)(slash - graph_path), graph_path, file);
}

static void parse_value(Arena *arena, Element *element) {
  const graphrun_element *text = &element->text;
  switch (element->kind) {
  case GRAPHRUN_INPUT: break;
  case GRAPHRUN_CONST:
    if (!text->dtype || !text->value) REFUSE(arena, "it needs a dtype and a value");
    element->value = parse_values(arena, text->value, text->shape != NULL);
    break;
  case GRAPHRUN_PARAM:
    if (text->value) parse_number(arena, "value", text->value);
    break;
  case GRAPHRUN_NODE:
  case GRAPHRUN_OUTPUT: element->value = parse_computation(arena, element); break;
  }
}

void element_parse(Arena *arena, Element *element, const char *graph_path) {
  graphrun_element *text = &element->text;
  if (!text->name || !*text->name) REFUSE(arena, "it needs a name");
  if (text->dtype) element->dtype = parse_dtype(arena, text->dtype);
  if (text->shape) element->shape = parse_shape(arena, text->shape);
  if (text->valid) element->valid = expression_parse_subscripts(arena, text->valid);
  if (text->nodata && !nodata_is_none(text->nodata)) parse_number(arena, "nodata", text->nodata);
  if (text->file) text->file = locate_file(arena, element, graph_path);
  if (!element->recipe) parse_value(arena, element);
  parse_raw_layout(arena, element);
  if (!overflow_parse(text->overflow, &element->overflow, GRAPHRUN_ERROR_GRAPH, arena->error) ||
      !backend_set_parse(text->backends, &element->backends, GRAPHRUN_ERROR_GRAPH, arena->error))
    arena_escape(arena);
}
