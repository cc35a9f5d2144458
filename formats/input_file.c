#include "formats/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/file_error.h"
#include "formats/file_log.h"

static bool open_regular_file(InputFile *file, const char *path, Error *error) {
  /* Without O_NONBLOCK, a pipe would wait for a writer before it could be refused. */
  file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  struct stat info;
  if (file->descriptor < 0 || fstat(file->descriptor, &info) != 0)
    return FAIL_SYSTEM(error, path, "open");
  if (S_ISDIR(info.st_mode)) return FAIL_FILE(error, path, "is a directory");
  if (!S_ISREG(info.st_mode))
    return FAIL_FILE(error, path, "is a pipe or a device, but an input must be a regular file");
  file_log_note(path, &info);
  file->size = info.st_size;
  file->info = info;
  file->path = strdup(path);
  return file->path || FAIL_NO_MEMORY(error);
}

InputFile *input_file_open(const char *path, Error *error) {
  InputFile *file = allocate(sizeof *file, error);
  if (file && open_regular_file(file, path, error)) return file;
  input_file_close(file);
  return nullptr;
}

InputFile *input_file_share(InputFile *file) {
  file->sharers++;
  return file;
}

void input_file_close(InputFile *file) {
  if (!file || file->sharers-- > 0) return;
  if (file->mapping) munmap(file->mapping, (size_t)file->size);
  if (file->descriptor >= 0) close(file->descriptor);
  free(file->path);
  free(file);
}

bool input_file_read(const InputFile *file, int64_t offset, void *data, int64_t size,
                     Error *error) {
  for (int64_t done = 0; done < size;) {
    const ssize_t count =
        pread(file->descriptor, (char *)data + done, (size_t)(size - done), offset + done);
    if (count == 0) return FAIL_FILE(error, file->path, "was cut short during the run");
    if (count < 0 && errno != EINTR) return FAIL_SYSTEM(error, file->path, "read");
    if (count > 0) done += count;
  }
  return true;
}

const char *input_file_map(InputFile *file) {
  if (!file->mapping) {
    void *mapping = mmap(nullptr, (size_t)file->size, PROT_READ, MAP_SHARED, file->descriptor, 0);
    if (mapping != MAP_FAILED) file->mapping = mapping;
  }
  return file->mapping;
}

static bool check_version(const char *path, const struct stat *then, const struct stat *now,
                          Error *error) {
  return (now->st_ino == then->st_ino && now->st_size == then->st_size &&
          now->st_mtim.tv_sec == then->st_mtim.tv_sec &&
          now->st_mtim.tv_nsec == then->st_mtim.tv_nsec) ||
         FAIL_FILE(error, path, "changed during the run");
}

/* A file that was renamed, removed or replaced is still whole behind its descriptor. */
bool input_file_check_unchanged(const InputFile *file, Error *error) {
  struct stat now;
  return fstat(file->descriptor, &now) == 0 ? check_version(file->path, &file->info, &now, error)
                                            : FAIL_SYSTEM(error, file->path, "read");
}

bool path_check_unchanged(const char *path, const struct stat *then, Error *error) {
  struct stat now = {};
  return stat(path, &now) == 0 || errno == ENOENT ? check_version(path, then, &now, error)
                                                  : FAIL_SYSTEM(error, path, "read");
}
