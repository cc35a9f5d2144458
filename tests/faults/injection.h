/* Makes calls to the C library fail, in this program and in every library that it loads. */
#pragma once

typedef enum InjectionKind {
  FAIL_ALLOCATION,
  FAIL_SYSTEM_CALL,
  SHORTEN_TRANSFER, /* a read or a write moves only half of what it was asked to */
  END_STREAM        /* fread meets an end that the file does not have */
} InjectionKind;

typedef struct Injection {
  InjectionKind kind;
  long first;     /* how many calls of that kind pass before it */
  bool persists;  /* every later one fails too */
  bool only_ours; /* calls from shared libraries neither fail nor count */
} Injection;

void injection_start(Injection wanted);
/* Gives the name of the first call that failed, or null if none did. */
const char *injection_stop(void);

/* How many of the program's own mappings exist. */
long mappings_held(void);
