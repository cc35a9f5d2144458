#include "batch/records.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "formats/draft_name.h"
#include "formats/file_error.h"
#include "formats/file_log.h"
#include "formats/output_file.h"

#define FILE_NAME ".graphrun-records"
#define FORMAT_VERSION "1\t"
#define END_MARK "\tend\n"
#define ESCAPED "%\t\n"

/* ---- Writing a line -------------------------------------------------------------------------- */

void record_start(Buffer *line, uint64_t recipe, int output_count) {
  buffer_printf(line, FORMAT_VERSION GRAPHRUN_VERSION "\t%016" PRIx64 "\t%d", recipe, output_count);
}

void record_add_file(Buffer *line, const char *path, const struct stat *info) {
  buffer_printf(line, "\t%jd %jd.%09ld %ju ", (intmax_t)info->st_size,
                (intmax_t)info->st_mtim.tv_sec, info->st_mtim.tv_nsec, (uintmax_t)info->st_ino);
  while (*path) {
    const size_t plain = strcspn(path, ESCAPED);
    buffer_add(line, path, plain);
    path += plain;
    if (*path) buffer_printf(line, "%%%02X", *path++);
  }
}

/* A file that is not there has the size -1. */
static bool describe(const char *path, struct stat *info) {
  if (stat(path, info) == 0) return true;
  *info = (struct stat){.st_size = -1};
  return errno == ENOENT;
}

void record_add_absence(Buffer *line, const char *path) {
  struct stat info;
  if (describe(path, &info) && info.st_size < 0) record_add_file(line, path, &info);
}

void record_end(Buffer *line) {
  buffer_add(line, END_MARK, strlen(END_MARK));
}

void record_add_provisional(Buffer *lines, const Buffer *line) {
  buffer_printf(lines, FORMAT_VERSION "-%s", line->data + strlen(FORMAT_VERSION));
}

/* ---- Reading a line -------------------------------------------------------------------------- */

static const char *next_field(const char *tab) {
  return strchrnul(tab + (*tab != '\0'), '\t');
}

bool record_parse(const char *line, Record *record) {
  const char *end = strrchr(line, '\t');
  if (strncmp(line, FORMAT_VERSION, strlen(FORMAT_VERSION)) != 0 || strcmp(end, END_MARK) != 0)
    return false;
  const char *release = line + strlen(FORMAT_VERSION), *recipe = strchrnul(release, '\t');
  const char *count = next_field(recipe), *outputs = next_field(count), *inputs = outputs;
  if (outputs >= end) return false;
  for (long left = strtol(count, NULL, 10); left > 0 && inputs < end; left--)
    inputs = next_field(inputs);
  const bool ours = strncmp(release, GRAPHRUN_VERSION "\t", sizeof GRAPHRUN_VERSION) == 0;
  *record = (Record){line, strtoull(recipe, NULL, 16), ours, outputs, inputs, end};
  return true;
}

typedef struct NotedFile {
  uint64_t stamp;
  char path[PATH_MAX];
} NotedFile;

/* What is damaged gives a file that is nowhere. */
static void read_file(const char *field, NotedFile *file) {
  const char *end = next_field(field);
  char *at;
  struct stat info;
  info.st_size = strtoll(field, &at, 10);
  info.st_mtim.tv_sec = strtoll(at, &at, 10);
  info.st_mtim.tv_nsec = strtol(at + (*at == '.'), &at, 10);
  info.st_ino = strtoull(at, &at, 10);
  file->stamp = file_stamp(&info);
  size_t length = 0;
  for (at++; at < end && length < sizeof file->path - 1; at++) {
    const bool escaped = *at == '%' && end - at > 2;
    file->path[length++] = (char)(escaped ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
    if (escaped) at += 2;
  }
  file->path[length] = '\0';
}

static bool has_stamp(const char *path, uint64_t stamp) {
  struct stat info;
  return describe(path, &info) && file_stamp(&info) == stamp;
}

bool record_holds(const Record *record) {
  bool holds = record->is_of_this_release;
  NotedFile file;
  for (const char *field = record->outputs; holds && field < record->end;
       field = next_field(field)) {
    read_file(field, &file);
    holds = has_stamp(file.path, file.stamp);
  }
  return holds;
}

void record_visit_outputs(const Record *record, void (*visit)(void *context, uint64_t stamp),
                          void *context) {
  NotedFile file;
  for (const char *field = record->outputs; field < record->inputs; field = next_field(field)) {
    read_file(field, &file);
    visit(context, file.stamp);
  }
}

/* ---- The file -------------------------------------------------------------------------------- */

typedef struct Path {
  char text[PATH_MAX + NAME_MAX];
} Path;

static Path path_in(const char *folder, const char *name) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s%s", folder, name);
  return path;
}

static int open_records(const char *path, int flags) {
  return open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, DEFFILEMODE);
}

static void read_lines(const char *folder, void (*visit)(void *context, const char *line),
                       void *context) {
  const int descriptor = open_records(path_in(folder, FILE_NAME).text, O_RDONLY);
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
  if (!file && descriptor >= 0) close(descriptor);
  if (!file) return;
  char *line = NULL;
  for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) visit(context, line);
  free(line);
  fclose(file);
}

typedef struct Reading {
  RecordVisitor *visit;
  void *context;
} Reading;

static void visit_record(void *context, const char *line) {
  const Reading *reading = context;
  Record record;
  if (record_parse(line, &record)) reading->visit(reading->context, &record);
}

void records_read(const char *folder, RecordVisitor *visit, void *context) {
  read_lines(folder, visit_record, &(Reading){visit, context});
}

/* Shards share the file. Where there are no locks a line may be lost, and its job is then redone.
 */
static int open_locked(const char *path, struct stat *info) {
  for (;;) {
    const int file = open_records(path, O_RDWR | O_CREAT | O_APPEND);
    if (file < 0) return -1;
    while (flock(file, LOCK_EX) != 0 && errno == EINTR) continue;
    const bool described = fstat(file, info) == 0;
    if (described && info->st_nlink > 0) return file;
    close(file); /* it was compacted meanwhile */
    if (!described && errno != ESTALE) return -1;
  }
}

static bool write_all(int file, const char *data, size_t size) {
  for (ssize_t count; size; data += count, size -= (size_t)count)
    if ((count = TEMP_FAILURE_RETRY(write(file, data, size))) <= 0) return false;
  return true;
}

/* A killed run may have left half a line. */
static bool end_last_line(int file, off_t size) {
  char last = '\n';
  return (size == 0 || pread(file, &last, 1, size - 1) >= 0) &&
         (last == '\n' || write_all(file, "\n", 1));
}

int records_append(const char *folder, const Buffer *lines, Error *error) {
  if (!buffer_check(lines, error)) return -1;
  const Path path = path_in(folder, FILE_NAME);
  struct stat info;
  const int file = open_locked(path.text, &info);
  if (file >= 0 && end_last_line(file, info.st_size) && write_all(file, lines->data, lines->size))
    return file;
  file_system_error(error, path.text, "record the job");
  if (file >= 0) close(file);
  return -1;
}

void records_release(int lock, const Buffer *lines) {
  write_all(lock, lines->data, lines->size);
  close_unlocked(lock);
}

/* ---- Compacting ------------------------------------------------------------------------------ */

typedef struct Compaction {
  const char *folder;
  OutputFile *file;
  int64_t kept_bytes, seen_bytes;
  bool failed;
} Compaction;

/* Its command may have run in another working folder, but the first output is beside the record. */
static bool is_alive(const char *folder, const char *line) {
  Record record;
  if (!record_parse(line, &record))
    return strncmp(line, FORMAT_VERSION, strlen(FORMAT_VERSION)) != 0; /* another format's */
  NotedFile file;
  read_file(record.outputs, &file);
  return has_stamp(file.path, file.stamp) ||
         has_stamp(path_in(folder, basename(file.path)).text, file.stamp);
}

static void keep_if_alive(void *context, const char *line) {
  Compaction *compaction = context;
  const int64_t size = (int64_t)strlen(line);
  compaction->seen_bytes += size;
  if (!is_alive(compaction->folder, line)) return;
  Error ignored;
  compaction->failed |=
      !output_file_write(compaction->file, compaction->kept_bytes, line, size, &ignored);
  compaction->kept_bytes += size;
}

void records_compact(const char *folder) {
  const Path path = path_in(folder, FILE_NAME);
  struct stat info;
  Error ignored;
  const int lock = open_locked(path.text, &info);
  if (lock < 0) return;
  Compaction compaction = {folder, output_file_create(path.text, 0, &ignored)};
  if (compaction.file) read_lines(folder, keep_if_alive, &compaction);
  if (!compaction.failed && compaction.seen_bytes == info.st_size &&
      2 * compaction.kept_bytes < info.st_size &&
      output_file_finish(compaction.file, compaction.kept_bytes, &ignored))
    output_file_commit(compaction.file, &ignored);
  output_file_close(compaction.file);
  close_unlocked(lock);
}
