/* What the tests of devices and placement share: one small graph on float32 vectors. */
#pragma once

#include "backends/device/devices.h"
#include "tests/support.h"

enum { MOST_SHOWN = 8 };

/* Set the fields of the first group, and call trial_plan. */
typedef struct Trial {
  const char *elements; /* beside the inputs x and table; they define the output y */
  int64_t count, table_count;
  graphrun_options options;

  graphrun_graph *graph;
  graphrun_plan *plan;
  graphrun_tensor inputs[2], output;
  graphrun_error error;
  int stage_count;
  graphrun_stage stages[MOST_SHOWN]; /* only their backends, reasons and numbers */
} Trial;

/* Plans without data, and lists the stages. */
graphrun_status trial_plan(Trial *trial);
/* Runs on x[i] = i % 1000 and table[i] = -i. The output must be float32, and as long as x. */
graphrun_status trial_run(Trial *trial);
/* Checks each element of the output. */
void trial_expect(const Trial *trial, float (*formula)(float x));
/* The backends of the stages, parted by spaces. */
const char *trial_backends(const Trial *trial);
void trial_free(Trial *trial);
