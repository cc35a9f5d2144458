/* One job at a time, spelled out. */
#pragma once

#include "batch/jobs.h"
#include "formats/location.h"

typedef struct Job {
  Arena arena;
  const Jobs *jobs;
  const char *id;
  const char **texts; /* by slot: a file or a value, or null */
  int flawed_slot;    /* the first for which the job cannot run, or -1 */
  graphrun_tensor *inputs, *outputs;
  graphrun_setting *params;
  size_t param_count;

  Word *cells;
  char *room; /* enough for the texts of any job */
  size_t room_size;
} Job;

/* Close it whether or not this succeeds. */
bool job_open(Job *job, const Jobs *jobs, Error *error);
void job_close(Job *job);

/* What the job points to lasts until the next call. */
void job_load(Job *job, int number);
/* Says what is wrong with a job that has a flawed slot. Yields false. */
bool job_explain_flaw(const Job *job, Error *error);
/* For an input that has a file. */
bool job_locate_input(const Job *job, int input, Location *location, Error *error);
/* As far as can be told without opening them. */
bool job_check_inputs_exist(const Job *job, Error *error);
/* Null if the output has none, or goes to /dev/null. */
const char *job_output_file(const Job *job, int output);
