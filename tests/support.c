#include "tests/support.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *scratch_folder;

void scratch_enter(void) {
  const char *parent = getenv("TMPDIR");
  scratch_folder = mkdtemp(test_printf("%s/graphrun-test-XXXXXX", parent ? parent : "/tmp"));
  cr_assert(scratch_folder && chdir(scratch_folder) == 0, "no scratch folder: %s", strerror(errno));
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
  return remove(path);
}

void scratch_leave(void) {
  if (scratch_folder) nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Blocks stay on a list, so that a leak checker reports only what the library lost. */
typedef struct Block {
  struct Block *previous;
  alignas(max_align_t) char data[];
} Block;

void *test_alloc(size_t size) {
  static Block *newest;
  Block *block = calloc(1, sizeof *block + size);
  if (!block) abort();
  block->previous = newest;
  newest = block;
  return block->data;
}

char *test_printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = test_alloc(size);
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

static FILE *open_file(const char *path, const char *mode) {
  FILE *file = fopen(path, mode);
  cr_assert(file, "%s: %s", path, strerror(errno));
  return file;
}

static void write_and_close(FILE *file, const void *data, size_t size) {
  cr_assert(size == 0 || fwrite(data, size, 1, file) == 1);
  cr_assert(fclose(file) == 0);
}

void write_file(const char *path, const void *data, size_t size) {
  write_and_close(open_file(path, "wb"), data, size);
}

void write_text(const char *path, const char *text) {
  write_file(path, text, strlen(text));
}

char *read_file(const char *path, size_t *size) {
  FILE *file = open_file(path, "rb");
  struct stat info;
  cr_assert(fstat(fileno(file), &info) == 0);
  const size_t length = (size_t)info.st_size;
  char *data = test_alloc(length + 1);
  cr_assert(fread(data, 1, length, file) == length);
  fclose(file);
  if (size) *size = length;
  return data;
}

bool file_exists(const char *path) {
  struct stat info;
  return lstat(path, &info) == 0;
}

static int is_named_entry(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

char *list_folder(const char *path) {
  struct dirent **entries = nullptr;
  const int count = scandir(path, &entries, is_named_entry, alphasort);
  cr_assert(count >= 0, "%s: %s", path, strerror(errno));
  char *names = test_alloc(1);
  for (int i = 0; i < count; i++) {
    names = test_printf("%s%s%s", names, i ? " " : "", entries[i]->d_name);
    free(entries[i]);
  }
  free(entries);
  return names;
}

void write_npy_header(const char *path, int version, const char *header, const void *data,
                      size_t size) {
  FILE *file = open_file(path, "wb");
  fprintf(file, "\x93NUMPY%c%c", version, 0);
  for (int byte = 0; byte < (version == 1 ? 2 : 4); byte++)
    fputc((uint8_t)(strlen(header) >> 8 * byte), file);
  fputs(header, file);
  write_and_close(file, data, size);
}

/* What NumPy writes in version 1, after a prefix of 10 bytes. */
static char *padded_header(const char *descr, const char *shape) {
  const char *text =
      test_printf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }", descr, shape);
  return test_printf("%s%*s\n", text, 63 - (10 + (int)strlen(text)) % 64, "");
}

void write_npy(const char *path, const char *descr, const char *shape, const void *data,
               size_t size) {
  write_npy_header(path, 1, padded_header(descr, shape), data, size);
}

void *read_npy(const char *path, const char *descr, const char *shape, size_t size) {
  size_t file_size = 0;
  char *file = read_file(path, &file_size);
  cr_assert(file_size >= 10 && memcmp(file, "\x93NUMPY\1\0", 8) == 0, "%s is no .npy file", path);
  const size_t start = 10 + (size_t)((uint8_t)file[8] | (uint8_t)file[9] << 8);
  cr_assert(start % 64 == 0 && start <= file_size && file[start - 1] == '\n');
  file[start - 1] = '\0';
  assert_contains(file + 10, test_printf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }",
                                         descr, shape));
  cr_assert(file_size - start == size, "%s holds %zu bytes, not %zu", path, file_size - start,
            size);
  return file + start;
}

void limit_file_size(int64_t bytes) {
  signal(SIGXFSZ, SIG_IGN);
  cr_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)bytes, (rlim_t)bytes}) == 0);
}

void assert_contains_at(const char *file, int line, const char *text, const char *part) {
  cr_assert(strstr(text, part), "%s:%d: expected \"%s\" in \"%s\"", file, line, part, text);
}
