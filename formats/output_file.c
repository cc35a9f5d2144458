#include "formats/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "formats/draft_name.h"
#include "formats/file_error.h"
#include "formats/stream.h"

struct OutputFile {
  Target target;
  int draft;               /* a descriptor, or -1 */
  char *draft_path;        /* null while the draft has no name */
  char draft_link[32];     /* in /proc */
  bool created, exchanged; /* by the commit; after an exchange, the draft is the old file */
  _Atomic int64_t size;    /* of the draft */
  int64_t reserved;
  rlim_t size_limit;
  bool sync_deferred;
  char path[]; /* as the caller wrote it */
};

/* ---- Making the draft ------------------------------------------------------------------------ */

static bool check_target(const OutputFile *file, Error *error) {
  const Target *target = &file->target;
  if (target->kind == TARGET_FOLDER) return FAIL_FILE(error, file->path, "is a directory");
  if (target->kind == TARGET_NEW || target->descriptor >= 0) return true;
  /* Renaming over the file would succeed, and root may write anything: so look at the bits too. */
  if (!(target->info.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)))
    return FAIL_FILE(error, file->path, "is read-only");
  return faccessat(AT_FDCWD, target->path, W_OK, AT_EACCESS) == 0 ||
         FAIL_SYSTEM(error, file->path, "write");
}

static bool name_draft(OutputFile *file, const Target *beside) {
  char path[PATH_MAX];
  return draft_name(beside, path) && (file->draft_path = strdup(path));
}

/* For when the name was not taken after all, or is gone. Yields false. */
static bool forget_draft_name(OutputFile *file) {
  const int cause = errno;
  free(file->draft_path);
  file->draft_path = nullptr;
  errno = cause;
  return false;
}

/* The only way to give a nameless draft a name. */
static bool has_descriptor_links(void) {
  static atomic_bool seen;
  if (!seen) seen = access("/proc/self/fd", X_OK) == 0;
  return seen;
}

static bool open_draft(OutputFile *file, const Target *beside, mode_t mode) {
  char folder[PATH_MAX];
  if (!target_sibling(beside, ".", folder)) return false;
  if (has_descriptor_links()) file->draft = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  if (file->draft < 0 && name_draft(file, beside)) {
    file->draft = open(file->draft_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    if (file->draft >= 0) draft_hold(file->draft);
  }
  snprintf(file->draft_link, sizeof file->draft_link, "/proc/self/fd/%d", file->draft);
  return file->draft >= 0 || forget_draft_name(file);
}

static bool link_draft(const OutputFile *file, const char *path) {
  return linkat(AT_FDCWD, file->draft_link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static bool give_draft_a_name(OutputFile *file, const Target *beside) {
  draft_hold(file->draft);
  return (name_draft(file, beside) && link_draft(file, file->draft_path)) ||
         forget_draft_name(file);
}

static bool copy_access_list(const char *from, int to) {
  static const char attribute[] = "system.posix_acl_access";
  char list[XATTR_SIZE_MAX];
  const ssize_t size = getxattr(from, attribute, list, sizeof list);
  if (size > 0) return fsetxattr(to, attribute, list, (size_t)size, 0) == 0;
  fremovexattr(to, attribute); /* one that the draft inherited from its folder */
  return true;
}

/* Only root may give a file away, and some file systems have no owners or modes: so whatever is
 * refused leaves the draft as private as it was made. */
static void copy_permissions(const Target *target, int draft) {
  const struct stat *info = &target->info;
  const bool same_group =
      fchown(draft, info->st_uid, info->st_gid) == 0 || fchown(draft, (uid_t)-1, info->st_gid) == 0;
  mode_t mode = info->st_mode & ACCESSPERMS;
  if (!same_group) mode &= ~S_IRWXG | (mode & S_IRWXO) << 3; /* its members were "others" */
  if (copy_access_list(target->path, draft)) fchmod(draft, mode);
}

static bool has_own_folder(const Target *target) {
  return target->kind == TARGET_NEW || target->kind == TARGET_FILE;
}

static bool create_temporary_draft(OutputFile *file, Error *error) {
  const char *folder = secure_getenv("TMPDIR");
  if (!folder || !*folder) folder = P_tmpdir;
  Target beside;
  beside.folder_length = snprintf(beside.path, sizeof beside.path, "%.*s/", PATH_MAX - 2, folder);
  if (open_draft(file, &beside, S_IRUSR | S_IWUSR)) return true;
  file_system_error(error, folder, "create a temporary file");
  error_prefix(error, "%s", file->path);
  return false;
}

static bool create_draft(OutputFile *file, Error *error) {
  const Target *target = &file->target;
  if (!has_own_folder(target)) return create_temporary_draft(file, error);
  if (!open_draft(file, target, target->kind == TARGET_NEW ? DEFFILEMODE : S_IRUSR | S_IWUSR))
    return errno == ENOENT ? FAIL_FILE(error, file->path, "its folder does not exist")
                           : FAIL_SYSTEM(error, file->path, "create a file in its folder");
  if (target->kind == TARGET_FILE) copy_permissions(target, file->draft);
  return true;
}

/* Going past `ulimit -f` would raise SIGXFSZ, which ends the process. */
static bool within_size_limit(const OutputFile *file, int64_t size) {
  if ((rlim_t)size <= file->size_limit) return true;
  errno = EFBIG;
  return false;
}

static void note_end(OutputFile *file, int64_t end) {
  int64_t size = file->size;
  while (size < end && !atomic_compare_exchange_weak(&file->size, &size, end)) continue;
}

/* Not posix_fallocate, which writes every block where the file system cannot reserve them. A small
 * file is written sooner than its blocks are reserved. */
bool output_file_reserve(OutputFile *file, int64_t size, Error *error) {
  enum { SMALL_FILE = 256 << 10 };
  file->reserved = size;
  if (file->target.kind == TARGET_NULL || (size < SMALL_FILE && within_size_limit(file, size)))
    return true;
  if (within_size_limit(file, size) && fallocate(file->draft, 0, 0, size) == 0) {
    note_end(file, size);
    return true;
  }
  return (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) ||
         FAIL_FILE(error, file->path, "no room for %" PRId64 " bytes%s: %s", size,
                   file->target.kind == TARGET_STREAM ? " in $TMPDIR" : "", strerror(errno));
}

static bool prepare(OutputFile *file, int64_t reserve, Error *error) {
  if (!target_find(file->path, &file->target)) return FAIL_SYSTEM(error, file->path, "write");
  return (file->target.kind == TARGET_NULL ||
          (check_target(file, error) && create_draft(file, error))) &&
         output_file_reserve(file, reserve, error);
}

static OutputFile *allocate_file(const char *path, Error *error) {
  const size_t path_size = strlen(path) + 1;
  OutputFile *file = allocate(sizeof *file + path_size, error);
  if (!file) return nullptr;
  struct rlimit limit;
  file->size_limit = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
  file->draft = -1;
  memcpy(file->path, path, path_size);
  return file;
}

OutputFile *output_file_create(const char *path, int64_t reserve, Error *error) {
  OutputFile *file = allocate_file(path, error);
  if (file && prepare(file, reserve, error)) return file;
  output_file_close(file);
  return nullptr;
}

OutputFile *output_file_scratch(const OutputFile *beside, const char *path, Error *error) {
  OutputFile *file = allocate_file(beside ? beside->path : path, error);
  if (!file) return nullptr;
  file->target.kind = TARGET_STREAM;
  if (beside && has_own_folder(&beside->target)) file->target = beside->target;
  if (create_draft(file, error)) {
    if (file->draft_path && unlink(file->draft_path) == 0) forget_draft_name(file);
    return file;
  }
  output_file_close(file);
  return nullptr;
}

InputFile output_file_view(OutputFile *file) {
  return (InputFile){file->path, file->draft};
}

void output_file_close(OutputFile *file) {
  if (!file) return;
  if (file->draft >= 0) close_unlocked(file->draft);
  if (file->draft_path) unlink(file->draft_path);
  free(file->draft_path);
  free(file);
}

const char *output_file_path(const OutputFile *file) {
  return file->path;
}

const Target *output_file_target(const OutputFile *file) {
  return has_own_folder(&file->target) ? &file->target : nullptr;
}

bool output_file_replaces(const OutputFile *file) {
  return file->target.kind == TARGET_FILE;
}

int64_t output_file_old_size(const OutputFile *file) {
  return output_file_replaces(file) ? file->target.info.st_size : 0;
}

bool output_file_check_unchanged(const OutputFile *file, Error *error) {
  errno = 0;
  if (!has_own_folder(&file->target) || target_is_unchanged(&file->target)) return true;
  if (errno && errno != ENOENT) return FAIL_SYSTEM(error, file->path, "write");
  return FAIL_FILE(error, file->path, "changed during the run, and writing it would undo that");
}

/* ---- Filling it ------------------------------------------------------------------------------ */

static bool fail_to_write(const OutputFile *file, Error *error) {
  return FAIL_SYSTEM(error, file->path,
                     has_own_folder(&file->target) ? "write" : "write a temporary copy in $TMPDIR");
}

bool output_file_write(OutputFile *file, int64_t offset, const void *data, int64_t size,
                       Error *error) {
  if (file->target.kind == TARGET_NULL) return true;
  if (!within_size_limit(file, offset + size)) return fail_to_write(file, error);
  if (size) note_end(file, offset + size);
  for (int64_t done = 0; done < size;) {
    const ssize_t count =
        pwrite(file->draft, (const char *)data + done, (size_t)(size - done), offset + done);
    if (count < 0 && errno != EINTR) return fail_to_write(file, error);
    if (count > 0) done += count;
  }
  return true;
}

bool output_file_copy(OutputFile *file, int64_t offset, const InputFile *from, int64_t start,
                      int64_t size, Error *error) {
  if (file->target.kind == TARGET_NULL) return true;
  const int64_t end = start + size;
  if (!within_size_limit(file, offset + size)) return fail_to_write(file, error);
  if (size) note_end(file, offset + size);
  while (start < end && copy_file_range(from->descriptor, &start, file->draft, &offset,
                                        (size_t)(end - start), 0) > 0) {
  }
  char buffer[64 << 10]; /* for what the kernel would not copy, and to learn why */
  for (int64_t count; start < end; start += count, offset += count) {
    count = min64(sizeof buffer, end - start);
    if (!input_file_read(from, start, buffer, count, error) ||
        !output_file_write(file, offset, buffer, count, error))
      return false;
  }
  return true;
}

/* A network file system may report a failed write only on closing, which a copy of the descriptor
 * brings about as well. */
static bool flush_draft(const OutputFile *file) {
  const int copy = fcntl(file->draft, F_DUPFD_CLOEXEC, 0);
  return copy >= 0 && close(copy) == 0;
}

static bool finish_draft(OutputFile *file, int64_t size) {
  if (size != file->size && ftruncate(file->draft, size) != 0) return false;
  if (file->target.kind == TARGET_STREAM) return stream_send(&file->target, file->draft, size);
  /* Syncing is slow, and only a crash after replacing a file could lose what was there before. */
  if (file->target.kind == TARGET_FILE && !file->sync_deferred && fsync(file->draft) != 0)
    return false;
  return !file->draft_path || flush_draft(file);
}

bool output_file_finish(OutputFile *file, int64_t size, Error *error) {
  return file->target.kind == TARGET_NULL || finish_draft(file, size) ||
         FAIL_SYSTEM(error, file->path, "write");
}

void output_file_defer_sync(OutputFile *file) {
  file->sync_deferred = true;
}

bool output_file_sync(OutputFile *file, GroupSync *group, Error *error) {
  return !has_own_folder(&file->target) || group_sync(group, file->draft) ||
         FAIL_SYSTEM(error, file->path, "write");
}

/* ---- Putting it in place --------------------------------------------------------------------- */

static bool commit_named_draft(OutputFile *file) {
  const char *path = file->target.path;
  struct stat info;
  const bool replaces = lstat(path, &info) == 0;
  if (!replaces && errno != ENOENT) return false;
  if (replaces && !S_ISDIR(info.st_mode)) {
    file->exchanged = renameat2(AT_FDCWD, file->draft_path, AT_FDCWD, path, RENAME_EXCHANGE) == 0;
    if (file->exchanged || errno == EIO) return file->exchanged;
  }
  if (rename(file->draft_path, path) != 0) return false;
  file->created = !replaces;
  forget_draft_name(file);
  return true;
}

/* A link cannot replace a file, so for that the draft has a name of its own for a moment. */
static bool commit_nameless_draft(OutputFile *file) {
  if (file->target.kind == TARGET_NEW) {
    if ((file->created = link_draft(file, file->target.path))) return true;
    if (errno != EEXIST || fsync(file->draft) != 0) return false; /* one has appeared meanwhile */
  }
  return give_draft_a_name(file, &file->target) && commit_named_draft(file);
}

bool output_file_commit(OutputFile *file, Error *error) {
  if (file->target.kind == TARGET_NULL || file->target.kind == TARGET_STREAM) return true;
  return (file->draft_path ? commit_named_draft(file) : commit_nameless_draft(file)) ||
         FAIL_SYSTEM(error, file->path, "put the new file in place");
}

/* If even this fails, the old file is left under its hidden name rather than removed. */
void output_file_revert(OutputFile *file) {
  if (file->created) unlink(file->target.path);
  if (file->exchanged) {
    rename(file->draft_path, file->target.path);
    forget_draft_name(file);
  }
  file->created = file->exchanged = false;
}

/* ---- Sharing it with other processes --------------------------------------------------------- */

bool output_file_share(OutputFile *file, SharedDraft *shared, Error *error) {
  *shared = (SharedDraft){"", file->reserved, output_file_replaces(file)};
  if (file->target.kind == TARGET_NULL) return true;
  if (!has_own_folder(&file->target))
    return FAIL(error, GRAPHRUN_ERROR_USAGE, "%s: ranks cannot share a pipe or a device",
                file->path);
  if (ftruncate(file->draft, file->reserved) != 0 ||
      !(file->draft_path || give_draft_a_name(file, &file->target)))
    return fail_to_write(file, error);
  note_end(file, file->reserved);
  snprintf(shared->path, sizeof shared->path, "%s", file->draft_path);
  return true;
}

OutputFile *output_file_join(const char *path, const SharedDraft *shared, Error *error) {
  OutputFile *file = allocate_file(path, error);
  if (!file) return nullptr;
  file->target.kind = !*shared->path ? TARGET_NULL : shared->replaces ? TARGET_FILE : TARGET_NEW;
  if (!*shared->path || (file->draft = open(shared->path, O_WRONLY | O_CLOEXEC)) >= 0) return file;
  file_system_error(error, path,
                    "open its draft, which must be on a file system that all ranks share");
  output_file_close(file);
  return nullptr;
}

bool output_file_flush(OutputFile *file, Error *error) {
  return file->target.kind == TARGET_NULL ||
         (output_file_replaces(file) ? fsync(file->draft) == 0 : flush_draft(file)) ||
         fail_to_write(file, error);
}
