#include "formats/hdf5/session.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/arithmetic.h"
#include "core/fork_gate.h"
#include "core/shape.h"

/* ---- The lock -------------------------------------------------------------------------------- */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static thread_local Session *current;

/* How the library reports errors, which is the host program's to choose outside our work. */
typedef struct Reporter {
  H5E_auto2_t report;
  void *context;
} Reporter;

static Reporter enter(Session *session) {
  fork_gate_enter();
  pthread_mutex_lock(&lock);
  current = session;
  Reporter reporter = {};
  h5.H5Eget_auto2(H5E_DEFAULT, &reporter.report, &reporter.context);
  h5.H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return reporter;
}

static void leave(Reporter reporter) {
  h5.H5Eset_auto2(H5E_DEFAULT, reporter.report, reporter.context);
  current = nullptr;
  pthread_mutex_unlock(&lock);
  fork_gate_leave();
}

/* ---- Work ------------------------------------------------------------------------------------ */

static bool run_locked(const char *place, Work *work, void *context, Error *error) {
  const int held_before = current->held_count;
  const bool done = arena_try(&current->arena, error, work, context);
  while (current->held_count > held_before) h5.H5Idec_ref(current->held[--current->held_count]);
  if (!done && place) error_prefix(error, "%s", place);
  return done;
}

bool session_run(Session *session, const char *place, Work *work, void *context, Error *error) {
  if (!hdf5_load(error)) {
    if (place) error_prefix(error, "%s", place);
    return false;
  }
  const Reporter reporter = enter(session);
  const bool done = run_locked(place, work, context, error);
  leave(reporter);
  return done;
}

Arena *session_arena(void) {
  return &current->arena;
}

bool attempt(const char *place, Work *work, void *context) {
  return run_locked(place, work, context, current->arena.error);
}

void within(const char *place, Work *work, void *context) {
  if (!attempt(place, work, context)) arena_escape(&current->arena);
}

void give_up(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_vformat(current->arena.error, GRAPHRUN_ERROR_FILE, format, arguments);
  va_end(arguments);
  arena_escape(&current->arena);
}

/* ---- The library's reasons ------------------------------------------------------------------- */

static herr_t note_first_reason(unsigned depth, const H5E_error2_t *entry, void *reason) {
  if (depth == 0 && entry->desc)
    snprintf(((Label *)reason)->text, sizeof(Label), "%.*s", (int)strcspn(entry->desc, "\n"),
             entry->desc);
  return 0;
}

static const char *in_plain_words(const char *reason) {
  static const char *const meanings[][2] = {
      {"signature not found", "is no HDF5 file"},
      {"truncated file", "is cut short"},
      {"unable to lock", "is open for writing in another program"},
      {"already open for write", "is open for writing, or its writer did not close it"},
      {"component not found", "is missing"},
      {"doesn't exist", "is missing"},
      {"unable to open external file", "is missing or unreadable"},
      {"can't open file", "is missing or unreadable"},
      {"bad version", "is damaged, or needs a newer libhdf5 than " H5_VERS_INFO},
      {"checksum", "is damaged"}};
  for (int i = 0; i < COUNT_OF(meanings); i++)
    if (strstr(reason, meanings[i][0])) return meanings[i][1];
  return "libhdf5 failed";
}

int64_t checked(int64_t result) {
  if (result >= 0) return result;
  Label reason = {"no reason given"};
  h5.H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_first_reason, &reason);
  give_up("%s (%s)", in_plain_words(reason.text), reason.text);
}

/* ---- What a session owns --------------------------------------------------------------------- */

hid_t held(hid_t id) {
  checked(id);
  if (current->held_count == MOST_HELD) {
    h5.H5Idec_ref(id);
    give_up("its types or sources are nested too deeply");
  }
  return current->held[current->held_count++] = id;
}

hid_t kept(hid_t id) {
  current->kept =
      arena_grow(&current->arena, current->kept, (size_t)current->kept_count, sizeof id);
  checked(h5.H5Iinc_ref(id));
  return current->kept[current->kept_count++] = id;
}

InputFile *watched_file(const char *path) {
  Arena *arena = &current->arena;
  int *number = table_slot(arena, &current->file_numbers, path, strlen(path));
  if (*number >= 0) return current->files[*number];
  InputFile **file = ARENA_PUSH(arena, current->files, current->file_count);
  if (!(*file = input_file_open(path, arena->error))) {
    current->file_count--;
    arena_escape(arena);
  }
  *number = current->file_count - 1;
  return *file;
}

bool session_check_unchanged(const Session *session, Error *error) {
  for (int i = 0; i < session->file_count; i++)
    if (!input_file_check_unchanged(session->files[i], error)) return false;
  return true;
}

void session_close(Session *session) {
  if (session->kept_count) {
    const Reporter reporter = enter(session);
    while (session->kept_count) h5.H5Idec_ref(session->kept[--session->kept_count]);
    leave(reporter);
  }
  for (int i = 0; i < session->file_count; i++) input_file_close(session->files[i]);
  arena_free(&session->arena);
  *session = (Session){};
}
