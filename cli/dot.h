/* A plan as a Graphviz drawing: stages are boxes, and the tensors between them are ellipses. */
#pragma once

#include <stdio.h>

#include "cli/job.h"

bool print_plan_as_dot(FILE *out, const Job *job, Error *error);
