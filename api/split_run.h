/* A run whose windows are split among ranks. The first makes each output's draft and puts it in
 * place; all of them write into it. */
#pragma once

#include "api/plan.h"

bool run_split(const Plan *plan, const graphrun_tensor *inputs, graphrun_tensor *outputs,
               const graphrun_monitor *monitor, Error *error);
