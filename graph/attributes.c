#include "graph/attributes.h"

#include <string.h>

#include "core/arithmetic.h"
#include "core/spelling.h"

const char *const element_kind_names[ELEMENT_KINDS] = {"input", "const", "param", "node", "output"};

enum {
  INPUT = 1 << GRAPHRUN_INPUT,
  CONST = 1 << GRAPHRUN_CONST,
  PARAM = 1 << GRAPHRUN_PARAM,
  OUTPUT = 1 << GRAPHRUN_OUTPUT,
  COMPUTED = 1 << GRAPHRUN_NODE | OUTPUT
};

typedef struct Attribute {
  const char *name;
  size_t offset;
  unsigned kinds; /* that take it */
} Attribute;

static const Attribute attributes[] = {
    {"name", offsetof(graphrun_element, name), INPUT | CONST | PARAM | COMPUTED},
    {"dtype", offsetof(graphrun_element, dtype), INPUT | CONST | PARAM},
    {"shape", offsetof(graphrun_element, shape), INPUT | CONST},
    {"value", offsetof(graphrun_element, value), CONST | PARAM},
    {"op", offsetof(graphrun_element, op), COMPUTED},
    {"inputs", offsetof(graphrun_element, inputs), COMPUTED},
    {"expr", offsetof(graphrun_element, expr), COMPUTED},
    {"overflow", offsetof(graphrun_element, overflow), COMPUTED},
    {"backends", offsetof(graphrun_element, backends), COMPUTED},
    {"file", offsetof(graphrun_element, file), INPUT | OUTPUT},
    {"valid", offsetof(graphrun_element, valid), INPUT},
    {"nodata", offsetof(graphrun_element, nodata), INPUT | OUTPUT},
    {"format", offsetof(graphrun_element, format), INPUT},
    {"offset", offsetof(graphrun_element, offset), INPUT},
    {"byteorder", offsetof(graphrun_element, byteorder), INPUT},
};

static const char **field_of(graphrun_element *text, const Attribute *attribute) {
  return (const char **)((char *)text + attribute->offset);
}

bool element_set_attribute(graphrun_kind kind, graphrun_element *text, const char *name,
                           const char *value, Error *error) {
  for (int i = 0; i < COUNT_OF(attributes); i++)
    if ((attributes[i].kinds >> kind & 1) && strcmp(name, attributes[i].name) == 0) {
      *field_of(text, &attributes[i]) = value;
      return true;
    }
  Spelling spelling = {.word = name};
  for (int i = 0; i < COUNT_OF(attributes); i++)
    if (attributes[i].kinds >> kind & 1) spelling_offer(&spelling, attributes[i].name);
  return FAIL(error, GRAPHRUN_ERROR_GRAPH, "unknown attribute '%s' of <%s>%s", name,
              element_kind_names[kind], spelling_hint(&spelling).text);
}

void element_copy_attributes(Arena *arena, graphrun_kind kind, graphrun_element *text) {
  for (int i = 0; i < COUNT_OF(attributes); i++) {
    const char *value = arena_string(arena, *field_of(text, &attributes[i]));
    if (value && !element_set_attribute(kind, text, attributes[i].name, value, arena->error))
      arena_escape(arena);
  }
}
