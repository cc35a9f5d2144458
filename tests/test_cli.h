/* Runs the built command. Arguments are written as in a shell, redirections included. */
#pragma once

#include <jansson.h>
#include <stdio.h>
#include <sys/types.h>

#include "tests/support.h"

typedef struct Child {
  pid_t pid;
  FILE *out, *err;
} Child;

typedef struct Outcome {
  int status; /* 128 and the signal's number if it was killed */
  const char *out, *err;
} Outcome;

Child cli_start(const char *arguments);
Outcome cli_wait(Child child);
Outcome cli_run(const char *arguments);

/* These assert success, and give standard output. */
const char *cli_text(const char *arguments);
json_t *cli_json(const char *arguments);

/* Asserts this status, no output and a message of one line, which it returns. */
const char *cli_refusal(int status, const char *arguments);

/* Asserts that the part at a path such as "outputs/0/shape" equals this JSON, in which single
 * quotes stand for double ones. */
void assert_json(json_t *document, const char *path, const char *expected);
json_t *json_at(json_t *document, const char *path);
double number_at(json_t *document, const char *path);

/* Enters a scratch folder that holds a.npy and b.npy, both float32 (2, 3), and model.xml, whose
 * output `total` is `gain * a + b` with a gain of 2. */
void cli_enter(void);
extern const float cli_a[6], cli_b[6];
