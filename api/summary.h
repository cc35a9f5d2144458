/* Summarised outputs: their statistics are results of one element each. */
#pragma once

#include "api/binding.h"

/* Like `execute`, and then fills in the summaries that `outputs` asks for. */
bool execute_with_summaries(Binding *binding, graphrun_tensor *outputs,
                            const graphrun_monitor *monitor, Error *error);
