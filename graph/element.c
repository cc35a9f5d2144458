#include "graph/element.h"

#include <ctype.h>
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
  REFUSE(arena, "unknown dtype '%s'%s", name,
         spelling.nearest ? spelling_hint(&spelling).text
                          : "; types have NumPy's names, such as uint8, int32 and float64");
}

static Number parse_number(Arena *arena, const char *attribute, const char *text) {
  Number number;
  if (!number_parse(text, &number))
    REFUSE(arena, "%s '%.80s' is not a number%s", attribute, text,
           strchr(text, ',') ? "; the decimal mark is a point" : "");
  return number;
}

static const Expression *parse_shape(Arena *arena, const char *text) {
  const int rank = list_length(text);
  if (rank > MAX_RANK)
    REFUSE(arena, "the shape has %d axes, and the limit is rank %d", rank, MAX_RANK);
  const Expression *shape = expression_of_list(arena, text);
  for (const Term *term = shape->terms; term < shape->terms + shape->count; term++) {
    const bool sound = term->kind == TERM_NAME ? !term->text[identifier_length(term->text)]
                                               : number_is_size(term->number);
    if (!sound)
      REFUSE(arena, "shape '%.80s' must be whole numbers or names, parted by commas", text);
  }
  return shape;
}

/* Whether a bare comma may be a decimal mark: as in "0,5 1,5", and among floats without a point
 * also as in "0,5, 1,5" and "0,5". */
static bool has_doubtful_comma(const char *text, Dtype dtype) {
  static const char separators[] = ", \t\r\n";
  const bool floats = dtype_is(dtype, KINDS_INEXACT) && !strchr(text, '.');
  const bool is_pair = list_length(text) == 2;
  bool bare_comma = false, any_space = false, bare_space = false;
  text += strspn(text, separators);
  for (size_t gap; *(text += strcspn(text, separators)); text += gap) {
    gap = strspn(text, separators);
    if (!text[gap]) break;
    bare_comma |= *text == ',' && isdigit((unsigned char)text[1]);
    any_space |= strspn(text, ",") < gap;
    bare_space |= !memchr(text, ',', gap);
  }
  return bare_comma && (bare_space || (floats && (any_space || is_pair)));
}

static const Expression *parse_values(Arena *arena, const Element *element) {
  const char *text = element->text.value;
  if (strstr(text, ",,")) REFUSE(arena, "a value is missing between two commas");
  if (!element->shape && has_doubtful_comma(text, element->dtype))
    REFUSE(arena,
           "value '%.80s' is ambiguous; the decimal mark is a point, and a list is written 1, 2 or "
           "given a shape",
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
  return nullptr;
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
  if (!number_is_size(offset)) REFUSE(arena, "offset '%s' is not a number of bytes", text->offset);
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

static void locate_file(Arena *arena, Element *element, const char *graph_path) {
  const char *file = element->text.file, *slash = graph_path ? strrchr(graph_path, '/') : nullptr;
  const char *folder =
      arena_substring(arena, slash ? graph_path : "", slash ? slash + 1 - graph_path : 0);
  if (!*file) REFUSE(arena, "file is empty");
  if (strstr(file, "://") || strncmp(file, "/vsi", 4) == 0)
    REFUSE(arena, "file '%s' is not a local path", file);
  if (element->line && strchr(file, '\\'))
    REFUSE(arena, "file '%s' has a backslash; part folders with '/'", file);
  if (element->kind == GRAPHRUN_OUTPUT && element->line) {
    if (climbs_out(file))
      REFUSE(arena, "file '%s' must stay below the graph's folder; use -o to write elsewhere",
             file);
    element->folder = slash ? folder : ".";
  }
  if (*file != '/') element->text.file = arena_printf(arena, "%s%s", folder, file);
}

static void parse_value(Arena *arena, Element *element) {
  const graphrun_element *text = &element->text;
  switch (element->kind) {
  case GRAPHRUN_INPUT: break;
  case GRAPHRUN_CONST:
    if (!text->dtype || !text->value) REFUSE(arena, "it needs a dtype and a value");
    element->value = parse_values(arena, element);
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
  if (text->file) locate_file(arena, element, graph_path);
  if (!element->recipe) parse_value(arena, element);
  parse_raw_layout(arena, element);
  if (!overflow_parse(text->overflow, &element->overflow, GRAPHRUN_ERROR_GRAPH, arena->error) ||
      !backend_set_parse(text->backends, &element->backends, GRAPHRUN_ERROR_GRAPH, arena->error))
    arena_escape(arena);
}
