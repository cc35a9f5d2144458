/* The lines that `graphrun batch` prints for one job. */
#pragma once

#include <stdio.h>

#include "include/graphrun.h"

/* Its files and params, for a dry run. */
void print_job_listing(FILE *out, const graphrun_graph *graph, const graphrun_job *job);
/* A line for each output that has no file. */
void print_job_summaries(FILE *out, const graphrun_graph *graph, const graphrun_job *job);
void print_job_json(FILE *out, const graphrun_graph *graph, const graphrun_job *job);
