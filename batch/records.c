#include "batch/records.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "formats/draft_name.h"
#include "formats/file_error.h"
#include "formats/output_file.h"

typedef struct Path {
  char text[PATH_MAX + NAME_MAX];
} Path;

static Path path_in(const char *folder) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s.graphrun-records", folder);
  return path;
}

static int open_records(const char *path, int flags) {
  return open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, DEFFILEMODE);
}

static void read_lines(const char *folder, void (*visit)(void *context, const char *line),
                       void *context) {
  const int descriptor = open_records(path_in(folder).text, O_RDONLY);
  FILE *file = descriptor < 0 ? nullptr : fdopen(descriptor, "r");
  if (!file && descriptor >= 0) close(descriptor);
  if (!file) return;
  char *line = nullptr;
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

/* Shards share the file. Where there are no locks a line may be lost, and its job is redone. */
static int open_locked(const char *path, struct stat *info) {
  for (;;) {
    const int file = open_records(path, O_RDWR | O_CREAT | O_APPEND);
    if (file < 0) return -1;
    while (flock(file, LOCK_EX) != 0 && errno == EINTR) continue;
    const bool described = fstat(file, info) == 0;
    if (described && info->st_nlink > 0) return file;
    const int cause = described ? ESTALE : errno;
    close(file); /* it was compacted meanwhile */
    errno = cause;
    if (cause != ESTALE) return -1;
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
  const Path path = path_in(folder);
  struct stat info;
  const int file = open_locked(path.text, &info);
  if (file >= 0 && end_last_line(file, info.st_size) && write_all(file, lines->data, lines->size))
    return file;
  file_system_error(error, path.text, "record the job");
  if (file >= 0) close(file);
  return -1;
}

void records_release(int lock, const Buffer *lines) {
  Buffer final = {};
  for (size_t at = 0; !lines->failed && at < lines->size; at += strlen(lines->data + at) + 1)
    record_add_final(&final, lines->data + at);
  if (!final.failed) write_all(lock, final.data, final.size);
  buffer_free(&final);
  close_unlocked(lock);
}

/* ---- Compacting ------------------------------------------------------------------------------ */

typedef struct Compaction {
  const char *folder;
  OutputFile *file;
  int64_t kept_bytes, seen_bytes;
  bool failed;
} Compaction;

static void keep_unless_stale(void *context, const char *line) {
  Compaction *compaction = context;
  const int64_t size = (int64_t)strlen(line);
  compaction->seen_bytes += size;
  if (record_is_stale(line, compaction->folder)) return;
  Error ignored;
  compaction->failed |=
      !output_file_write(compaction->file, compaction->kept_bytes, line, size, &ignored);
  compaction->kept_bytes += size;
}

void records_compact(const char *folder) {
  const Path path = path_in(folder);
  struct stat info;
  Error ignored;
  const int lock = open_locked(path.text, &info);
  if (lock < 0) return;
  Compaction compaction = {folder, output_file_create(path.text, 0, &ignored)};
  if (compaction.file) read_lines(folder, keep_unless_stale, &compaction);
  if (!compaction.failed && compaction.seen_bytes == info.st_size &&
      2 * compaction.kept_bytes < info.st_size &&
      output_file_finish(compaction.file, compaction.kept_bytes, &ignored))
    output_file_commit(compaction.file, &ignored);
  output_file_close(compaction.file);
  close_unlocked(lock);
}
