#include "backends/cpu/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ops/loops.h"

enum { SOURCE_FILE = 3, LIBRARY_FILE, FINISHED_FILE, FIRST_FREE_FILE };

/* The shell leaves at once, so the caller is left with no child. $0 is the compiler, and $1 the
 * flags for the instruction set. */
static const char script[] =
    "{ \"$0\" $1 -std=c11 -O2 -ftree-vectorize -fopenmp-simd -ffp-contract=off -fno-math-errno "
    "-fno-trapping-math -fno-strict-aliasing -fno-stack-protector -U_FORTIFY_SOURCE -w -pipe -fPIC "
    "-shared -nostdlib -s -x c - -o /proc/self/fd/4 <&3 && echo >&5; } &";

static const char *instruction_set_flags(void) {
  const char *name = loops_for_this_cpu()->instruction_set;
  if (strcmp(name, "avx2") == 0) return "-march=x86-64-v3";
#ifdef __x86_64__
  const bool newer =
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vpopcntdq");
  if (strcmp(name, "avx512") == 0)
    return newer ? "-march=x86-64-v4 -mprefer-vector-width=512 -mavx512vbmi -mavx512vpopcntdq"
                 : "-march=x86-64-v4 -mprefer-vector-width=512";
#endif
  return "";
}

/* $GRAPHRUN_CC, or cc. Relative folders in the PATH are passed over. */
static bool find_compiler(char path[PATH_MAX], struct stat *status) {
  const char *name = secure_getenv("GRAPHRUN_CC"), *folders = secure_getenv("PATH");
  if (!name || !*name) name = "cc";
  if (strchr(name, '/'))
    return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && stat(path, status) == 0;
  for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
    length = strcspn(folders, ":");
    if (*folders == '/' &&
        snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folders, name) < PATH_MAX &&
        access(path, X_OK) == 0 && stat(path, status) == 0)
      return true;
  }
  return false;
}

bool compiler_key(const char *source, CacheKey *key) {
  char path[PATH_MAX];
  struct stat status;
  if (!find_compiler(path, &status)) return false;
  const char *const texts[] = {source, path, script, instruction_set_flags()};
  *key = (CacheKey){{(uint64_t)status.st_size, (uint64_t)status.st_mtime}};
  for (int i = 0; i < COUNT_OF(texts); i++) cache_key_add(key, texts[i], strlen(texts[i]));
  return true;
}

/* Above the numbers that the child's files get, so that arranging those cannot close it. */
static int moved_clear(int file) {
  const int moved = file < 0 ? -1 : fcntl(file, F_DUPFD_CLOEXEC, FIRST_FREE_FILE);
  if (file >= 0) close(file);
  return moved;
}

static int memory_file(const void *bytes, size_t size) {
  const int file = moved_clear(memfd_create("graphrun-kernel", MFD_CLOEXEC));
  if (file < 0 || pwrite(file, bytes, size, 0) == (ssize_t)size) return file;
  close(file);
  return -1;
}

/* The child holds none of the caller's files: a pipe that it kept open would hold up the reader. */
static bool arrange_files(posix_spawn_file_actions_t *actions, const int *files) {
  bool arranged = true;
  for (int file = 0; file < FIRST_FREE_FILE; file++)
    arranged &=
        (file < SOURCE_FILE
             ? posix_spawn_file_actions_addopen(actions, file, "/dev/null", O_RDWR, 0)
             : posix_spawn_file_actions_adddup2(actions, files[file - SOURCE_FILE], file)) == 0;
  return arranged && posix_spawn_file_actions_addclosefrom_np(actions, FIRST_FREE_FILE) == 0;
}

static bool spawn_compiler(const int *files) {
  char path[PATH_MAX];
  struct stat status;
  posix_spawn_file_actions_t actions;
  if (!find_compiler(path, &status) || posix_spawn_file_actions_init(&actions) != 0) return false;
  const char *const words[] = {"sh", "-c", script, path, instruction_set_flags(), nullptr};
  pid_t shell;
  const bool spawned =
      arrange_files(&actions, files) &&
      posix_spawn(&shell, "/bin/sh", &actions, nullptr, (char *const *)words, environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  while (spawned && waitpid(shell, nullptr, 0) < 0 && errno == EINTR) continue;
  return spawned;
}

static void close_file(int *file) {
  if (*file >= 0) close(*file);
  *file = -1;
}

bool compilation_start(Compilation *compilation, const char *source) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  int files[] = {memory_file(source, strlen(source)), memory_file("", 0), moved_clear(ends[1])};
  *compilation = (Compilation){ends[0], files[1]};
  const bool started = files[0] >= 0 && files[1] >= 0 && files[2] >= 0 && spawn_compiler(files);
  close_file(&files[0]);
  close_file(&files[2]);
  if (!started) close_file(&compilation->finished), close_file(&compilation->library);
  return started;
}

/* The byte is never read, so that a forked child sees it too. */
static int poll_finished(const Compilation *compilation, bool wait) {
  struct pollfd finished = {compilation->finished, POLLIN, 0};
  while (poll(&finished, 1, wait ? -1 : 0) < 0 && errno == EINTR) continue;
  return finished.revents;
}

bool compilation_is_over(const Compilation *compilation, bool wait) {
  return poll_finished(compilation, wait) != 0;
}

void *compilation_end(Compilation *compilation, size_t *size) {
  struct stat status;
  const bool succeeded = (poll_finished(compilation, false) & POLLIN) &&
                         fstat(compilation->library, &status) == 0 && status.st_size > 0;
  *size = succeeded ? (size_t)status.st_size : 0;
  void *bytes = succeeded ? malloc(*size) : nullptr;
  if (bytes && pread(compilation->library, bytes, *size, 0) != (ssize_t)*size)
    free(bytes), bytes = nullptr;
  close_file(&compilation->finished);
  close_file(&compilation->library);
  return bytes;
}

void *library_from_bytes(const void *bytes, size_t size) {
  static atomic_uint loads;
  int file = memory_file(bytes, size);
  if (file < 0) return nullptr;
  /* dlopen knows a library by its name, and file numbers recur; so each load spells the path in
   * a way of its own. */
  char path[128] = "/proc/self/fd/", *end = path + strlen(path);
  for (unsigned serial = ++loads; serial; serial /= 2) end = stpcpy(end, serial % 2 ? "./" : "/");
  snprintf(end, (size_t)(path + sizeof path - end), "%d", file);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  close_file(&file);
  return library;
}
