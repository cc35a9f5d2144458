#include "cli/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *text_as_json(const char *text) {
  if (!text) return json_null();
  json_t *string = json_string(text);
  if (string) return string;
  char *printable = printable_copy(text);
  string = json_string(printable);
  free(printable);
  return string;
}

json_t *value_as_json(const char *spelling) {
  if (!spelling) return json_null();
  if (strcmp(spelling, "True") == 0) return json_true();
  if (strcmp(spelling, "False") == 0) return json_false();
  json_t *number = json_loads(spelling, JSON_DECODE_ANY, nullptr);
  return number ? number : text_as_json(spelling);
}

json_t *double_as_json(double value) {
  if (isfinite(value)) return json_real(value);
  return json_string(isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
}

json_t *shape_as_json(int rank, const int64_t *shape) {
  json_t *array = json_array();
  for (int axis = 0; axis < rank; axis++) json_array_append_new(array, json_integer(shape[axis]));
  return array;
}

json_t *names_as_json(const char *const *names, size_t count) {
  json_t *array = json_array();
  for (size_t i = 0; i < count; i++) json_array_append_new(array, text_as_json(names[i]));
  return array;
}

json_t *words_as_json(const char *text) {
  json_t *array = json_array();
  while (*text) {
    const size_t length = strcspn(text, " ");
    json_array_append_new(array, json_stringn(text, length));
    text += length + strspn(text + length, " ");
  }
  return array;
}

json_t *tensor_as_json(const char *name, const graphrun_type *type) {
  json_t *tensor = json_object();
  json_object_set_new(tensor, "name", text_as_json(name));
  json_object_set_new(tensor, "dtype", text_as_json(graphrun_dtype_name(type->dtype)));
  json_object_set_new(tensor, "shape", shape_as_json(type->rank, type->shape));
  json_object_set_new(tensor, "nodata", value_as_json(type->nodata));
  if (type->variable_length) json_object_set_new(tensor, "variable_length", json_true());
  return tensor;
}

void report_json(Report *report, json_t *document) {
  json_dumpf(allocated(document), report->text, JSON_INDENT(2));
  fputc('\n', report->text);
  json_decref(document);
}
