#include "batch/record.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/table.h"
#include "formats/file_log.h"

#define FORMAT_VERSION "1\t"
#define END_MARK "\tend\n"
#define ESCAPED "%\t\n"

static const struct stat absent = {.st_size = -1};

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

/* A folder's own time says nothing of the files in it, such as the chunks of a Zarr store. So a
 * sum over their names and stamps stands in for its inode. */
static bool describe_contents(const char *folder, struct stat *info) {
  FTS *walk = fts_open((char *[]){(char *)folder, nullptr}, FTS_LOGICAL, nullptr);
  if (!walk) return false;
  *info = (struct stat){};
  for (const FTSENT *entry; (entry = fts_read(walk));)
    if (entry->fts_info == FTS_F)
      info->st_ino += hash_bytes(entry->fts_path, entry->fts_pathlen, file_stamp(entry->fts_statp));
  const bool whole = errno == 0;
  fts_close(walk);
  return whole;
}

static bool describe(const char *path, struct stat *info) {
  if (stat(path, info) == 0) return !S_ISDIR(info->st_mode) || describe_contents(path, info);
  *info = absent;
  return errno == ENOENT;
}

void record_add_input(Buffer *line, const char *path, const struct stat *info) {
  struct stat described = *info;
  if (S_ISDIR(info->st_mode)) line->failed |= !describe_contents(path, &described);
  record_add_file(line, path, &described);
}

void record_add_absence(Buffer *line, const char *path) {
  record_add_file(line, path, &absent);
}

void record_end(Buffer *line) {
  buffer_add(line, END_MARK, strlen(END_MARK));
}

/* ---- Reading a line -------------------------------------------------------------------------- */

static const char *next_field(const char *tab) {
  return strchrnul(tab + (*tab != '\0'), '\t');
}

static bool is_of_this_format(const char *line) {
  return strncmp(line, FORMAT_VERSION, strlen(FORMAT_VERSION)) == 0;
}

bool record_parse(const char *line, Record *record) {
  const char *end = strrchr(line, '\t');
  if (!is_of_this_format(line) || strcmp(end, END_MARK) != 0) return false;
  const char *release = line + strlen(FORMAT_VERSION), *recipe = strchrnul(release, '\t');
  const char *count = next_field(recipe), *outputs = next_field(count), *inputs = outputs;
  if (outputs >= end) return false;
  for (long left = strtol(count, nullptr, 10); left > 0 && inputs < end; left--)
    inputs = next_field(inputs);
  const bool ours = strncmp(release, GRAPHRUN_VERSION "\t", sizeof GRAPHRUN_VERSION) == 0;
  *record = (Record){line, strtoull(recipe, nullptr, 16), ours, outputs, inputs, end};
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
    file->path[length++] = (char)(escaped ? strtol((char[]){at[1], at[2], 0}, nullptr, 16) : *at);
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

uint64_t descent_key(uint64_t output_stamp, const char *input) {
  return hash_bytes(basename(input), strlen(basename(input)), output_stamp);
}

void record_visit_outputs(const Record *record, void (*visit)(void *context, uint64_t key),
                          void *context) {
  NotedFile output, input;
  for (const char *made = record->outputs; made < record->inputs; made = next_field(made)) {
    read_file(made, &output);
    for (const char *read = record->inputs; read < record->end; read = next_field(read)) {
      read_file(read, &input);
      if (input.stamp != file_stamp(&absent)) visit(context, descent_key(output.stamp, input.path));
    }
  }
}

/* The line's command may have had another working folder, but its first output is in `folder`. */
bool record_is_stale(const char *line, const char *folder) {
  Record record;
  if (!record_parse(line, &record)) return is_of_this_format(line);
  NotedFile file;
  read_file(record.outputs, &file);
  char beside[2 * PATH_MAX];
  snprintf(beside, sizeof beside, "%s%s", folder, basename(file.path));
  return !has_stamp(file.path, file.stamp) && !has_stamp(beside, file.stamp);
}

/* ---- Rasters, which get their sidecars after their names ------------------------------------- */

void record_add_provisional(Buffer *lines, const Buffer *line) {
  buffer_printf(lines, FORMAT_VERSION "-%s", line->data + strlen(FORMAT_VERSION));
}

void record_add_final(Buffer *lines, const char *line) {
  Record record;
  if (!record_parse(line, &record)) return;
  buffer_add(lines, line, (size_t)(record.end - line));
  for (const char *field = record.outputs; field < record.inputs; field = next_field(field)) {
    NotedFile output;
    char sidecar[PATH_MAX + NAME_MAX];
    struct stat info;
    read_file(field, &output);
    snprintf(sidecar, sizeof sidecar, "%s.aux.xml", output.path);
    if (stat(sidecar, &info) == 0) record_add_file(lines, sidecar, &info);
  }
  record_end(lines);
}
