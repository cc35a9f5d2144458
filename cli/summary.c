#include "cli/summary.h"

#include <inttypes.h>

#include "cli/json.h"

void print_statistics(FILE *out, const graphrun_summary *summary) {
  fprintf(out, "range %s to %s, mean %.8g, %" PRId64 " NaN, %" PRId64 " invalid", summary->minimum,
          summary->maximum, summary->mean, summary->nan_count, summary->invalid_count);
}

void add_summary(json_t *output, const graphrun_summary *summary) {
  json_t *corners = json_array();
  for (int i = 0; i < summary->corner_count; i++)
    json_array_append_new(corners, value_as_json(summary->corners[i]));
  json_object_set_new(output, "minimum", value_as_json(summary->minimum));
  json_object_set_new(output, "maximum", value_as_json(summary->maximum));
  json_object_set_new(output, "mean", double_as_json(summary->mean));
  json_object_set_new(output, "nan_count", json_integer(summary->nan_count));
  json_object_set_new(output, "invalid_count", json_integer(summary->invalid_count));
  json_object_set_new(output, "corners", corners);
}
