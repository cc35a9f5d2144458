#include "api/summary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static Number read_cell(const char *cell, Dtype dtype) {
  const Dtype part = dtype_part(dtype);
  const Number first = scalar_to_number(scalar_load(cell, 0, part), part);
  if (part == dtype) return first;
  return (Number){0, first.real, scalar_to_number(scalar_load(cell, 1, part), part).real,
                  KIND_COMPLEX};
}

static void write_text(char *text, size_t size, Number number, Dtype dtype) {
  snprintf(text, size, "%.63s", number_label(number, dtype).text);
}

/* The statistics of an output come in the order of their enum. */
static void record(graphrun_summary *summary, int64_t *length, const Result *result,
                   const char *cell) {
  const Dtype dtype = result->tensor.dtype;
  const Number number = read_cell(cell, dtype);
  const bool has_numbers = summary->nan_count + summary->invalid_count < *length;
  switch (result->statistic) {
  case STATISTIC_SELECTED:
    *summary = (graphrun_summary){"nan", "nan", NAN};
    *length = (int64_t)number.integer;
    break;
  case STATISTIC_INVALID: summary->invalid_count = (int64_t)number.integer; break;
  case STATISTIC_NUMBERS:
    summary->nan_count = *length - summary->invalid_count - (int64_t)number.integer;
    break;
  case STATISTIC_MINIMUM:
    if (has_numbers) write_text(summary->minimum, sizeof summary->minimum, number, dtype);
    break;
  case STATISTIC_MAXIMUM:
    if (has_numbers) write_text(summary->maximum, sizeof summary->maximum, number, dtype);
    break;
  case STATISTIC_MEAN: summary->mean = has_numbers ? number.real : NAN; break;
  default:
    write_text(summary->corners[summary->corner_count++], sizeof *summary->corners, number, dtype);
  }
}

bool execute_with_summaries(Binding *binding, graphrun_tensor *outputs,
                            const graphrun_monitor *monitor, Error *error) {
  const Lowered *lowered = &binding->variant->lowered;
  Endpoint *bound = binding->endpoints + binding->plan->input_count;
  Endpoint *results =
      allocate((size_t)lowered->result_count * (sizeof *results + LARGEST_DTYPE_SIZE), error);
  if (!ranks_agree(binding->plan->resources.ranks, results != nullptr, error) || !results) {
    free(results);
    return false;
  }
  char *cell = (char *)(results + lowered->result_count);
  for (int i = 0; i < lowered->result_count; i++, cell += LARGEST_DTYPE_SIZE)
    results[i] =
        lowered->results[i].statistic ? (Endpoint){cell} : bound[lowered->results[i].output->index];
  const bool done =
      execute(&binding->variant->schedule, binding->endpoints, results, monitor, error);
  for (int i = 0; done && i < lowered->result_count; i++) {
    const Result *result = &lowered->results[i];
    const int output = result->output->index;
    if (result->statistic)
      record(outputs[output].summary, &bound[output].length, result, results[i].data);
    else
      bound[output].length = results[i].length;
  }
  free(results);
  return done;
}
