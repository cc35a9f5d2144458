/* The table of options, from which parsing and the help text both follow. */
#pragma once

#include "cli/commands.h"

enum { MAX_OPTIONS = 64 };

typedef struct OptionValue {
  bool (*parse)(const char *text, void *field); /* `text` is null if there was none */
  int presence;                                 /* as getopt_long's has_arg */
  const char *placeholder;                      /* for the help text */
  const char *expected;                         /* for the message when `parse` refuses */
  const char *const *choices;                   /* for completion: ends with null, or is null */
} OptionValue;

typedef struct Option {
  const char *name;
  char letter; /* 0 if it has no short form */
  const OptionValue *value;
  size_t field; /* where in Arguments the value goes */
  OptionGroup group;
  const char *help;
} Option;

/* Ends with a row that has no name. */
extern const Option option_table[];
