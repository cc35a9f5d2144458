/* A session owns the memory, handles and files of one input or output.
 *
 * The library may not be thread-safe, so all work on it is done under one lock, in `session_run`.
 * As in an arena, any depth of that work can give up, and nobody in between has to clean up. */
#pragma once

#include "core/arena.h"
#include "core/table.h"
#include "formats/hdf5/library.h"
#include "formats/input_file.h"

enum { MOST_HELD = 512 };

/* All zeros is a new one. */
typedef struct Session {
  Arena arena;
  hid_t held[MOST_HELD], *kept;
  InputFile **files;
  int held_count, kept_count, file_count;
  Table file_numbers; /* by path */
} Session;

typedef void Work(void *context);

/* False if the work gave up; `place`, unless null, then starts the message. */
bool session_run(Session *session, const char *place, Work *work, void *context, Error *error);
bool session_check_unchanged(const Session *session, Error *error);
/* Leaves it as a new one. */
void session_close(Session *session);

/* The rest is for use within the work. */

Arena *session_arena(void);
/* As session_run, in the same session: the first leaves a failure in the arena's error, and the
 * second gives up as well. */
bool attempt(const char *place, Work *work, void *context);
void within(const char *place, Work *work, void *context);
[[noreturn]] void give_up(const char *format, ...) PRINTF_LIKE(1, 2);

/* These yield what a call of the library returned, or give up with its reason. A held handle is
 * closed at the end of the innermost work... */
int64_t checked(int64_t result);
hid_t held(hid_t id);
/* ...unless it is kept until that of the session. */
hid_t kept(hid_t id);

/* Opens a file, once, and watches it for changes until the session ends. */
InputFile *watched_file(const char *path);
