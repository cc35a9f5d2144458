#include "tests/faults/sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/faults/injection.h"
#include "tests/support.h"

enum { MOST_FILES = 32, MOST_DESCRIPTORS = 256 };

/* ---- The working folder ---------------------------------------------------------------------- */

typedef struct File {
  const char *name, *data;
  size_t size;
} File;

typedef struct Folder {
  File files[MOST_FILES];
  int count;
} Folder;

static Folder read_folder(void) {
  Folder folder = {};
  char *rest = list_folder(".");
  for (const char *name; (name = strsep(&rest, " ")) && *name;) {
    cr_assert(folder.count < MOST_FILES);
    File *file = &folder.files[folder.count++];
    file->name = name;
    file->data = read_file(name, &file->size);
  }
  return folder;
}

static const File *file_named(const Folder *folder, const char *name) {
  for (int i = 0; i < folder->count; i++)
    if (strcmp(folder->files[i].name, name) == 0) return &folder->files[i];
  return nullptr;
}

static bool holds(const Folder *folder, const File *file) {
  const File *own = file_named(folder, file->name);
  return own && own->size == file->size && memcmp(own->data, file->data, file->size) == 0;
}

static void restore(const Folder *wanted, const Folder *now) {
  for (const File *file = now->files; file < now->files + now->count; file++)
    if (!holds(wanted, file)) cr_assert(unlink(file->name) == 0);
  for (const File *file = wanted->files; file < wanted->files + wanted->count; file++)
    if (!holds(now, file)) write_file(file->name, file->data, file->size);
}

/* The name of a file that is as in neither `a` nor `b`, or null. */
static const char *stray_file(const Folder *now, const Folder *a, const Folder *b,
                              bool drafts_may_stay) {
  for (const File *file = now->files; file < now->files + now->count; file++)
    if (!holds(a, file) && !holds(b, file) &&
        !(drafts_may_stay && strstr(file->name, ".graphrun-")))
      return file->name;
  for (const File *file = a->files; file < a->files + a->count; file++)
    if (file_named(b, file->name) && !file_named(now, file->name)) return file->name;
  return nullptr;
}

/* ---- One try --------------------------------------------------------------------------------- */

static long resources_held(void) {
  long count = mappings_held();
  for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
    count += fcntl(descriptor, F_GETFD) != -1;
  return count;
}

/* A team starts in the background, and OpenMP's runtime then has files open for a moment. */
static bool keeps_more_than(long held) {
  for (int naps = 0; naps < 100 && resources_held() > held; naps++) usleep(5000);
  return resources_held() > held;
}

static bool names_the_cause(Injection injection, const graphrun_error *error) {
  if (injection.kind == SHORTEN_TRANSFER) return false;
  if (injection.kind == FAIL_ALLOCATION) return strstr(error->message, "memory") != nullptr;
  return strstr(error->message, injection.only_ours ? strerror(EIO) : ": ") != nullptr;
}

typedef struct Trial {
  Sweep sweep;
  Folder before, after;
  int complaints;
} Trial;

/* What went wrong, or null. Once every call fails, nothing can be undone or removed. */
static const char *judge(const Trial *trial, Injection injection, const char *victim,
                         const graphrun_error *error, const Folder *now) {
  const bool helpless = injection.persists && injection.kind == FAIL_SYSTEM_CALL;
  const bool failed = error->status != GRAPHRUN_OK;
  const Folder *expected = failed ? &trial->before : &trial->after;
  const Folder *other =
      failed && (helpless || trial->sweep.commits_in_steps) ? &trial->after : expected;
  const char *stray = stray_file(now, expected, other, helpless || strcmp(victim, "unlink") == 0);
  if (stray) return test_printf("%s is wrong", stray);
  return failed && !names_the_cause(injection, error) ? "the cause is not named" : nullptr;
}

/* False once the work makes too few calls to be struck. */
static bool try_once(Trial *trial, Injection injection) {
  enum { MOST_COMPLAINTS = 12 };
  graphrun_error error;
  const long held = resources_held();
  injection_start(injection);
  error.status = trial->sweep.work(trial->sweep.context, &error);
  const char *victim = injection_stop();
  const Folder now = read_folder();
  const char *flaw = keeps_more_than(held)
                         ? "a descriptor or a mapping is kept"
                         : judge(trial, injection, victim ? victim : "", &error, &now);
  if (flaw && trial->complaints++ < MOST_COMPLAINTS)
    cr_expect_fail("when call %ld (%s) fails%s, %s: %s", injection.first, victim,
                   injection.persists ? " for good" : "", flaw, error.message);
  restore(&trial->before, &now);
  return victim != nullptr;
}

static void try_in_turn(Trial *trial, Injection injection) {
  trial->complaints = 0;
  while (try_once(trial, injection)) injection.first++;
  cr_assert(injection.first > 0, "no call was struck");
}

void sweep(Sweep sweep) {
  Trial trial = {sweep, read_folder()};
  graphrun_error error;
  cr_assert(sweep.work(sweep.context, &error) == GRAPHRUN_OK, "%s", error.message);
  trial.after = read_folder();
  cr_assert(stray_file(&trial.after, &trial.before, &trial.before, false), "it changes nothing");
  restore(&trial.before, &trial.after);

  try_in_turn(&trial, (Injection){FAIL_ALLOCATION, .only_ours = true});
  try_in_turn(&trial, (Injection){FAIL_SYSTEM_CALL, .only_ours = true});
  try_once(&trial, (Injection){SHORTEN_TRANSFER, .persists = true, .only_ours = true});
  try_in_turn(&trial, (Injection){FAIL_SYSTEM_CALL});
  try_in_turn(&trial, (Injection){FAIL_SYSTEM_CALL, .persists = true});
  if (sweep.reads_streams) try_in_turn(&trial, (Injection){END_STREAM});
  if (!sweep.spares_libraries) try_in_turn(&trial, (Injection){FAIL_ALLOCATION});
  try_in_turn(&trial, (Injection){FAIL_ALLOCATION, .persists = true, sweep.spares_libraries});
}
