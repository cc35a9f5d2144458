#include "formats/raster/file_calls.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/imports.h"
#include "formats/file_error.h"
#include "formats/raster/deflated.h"

/* Older versions of GDAL use streams, and newer ones descriptors. */
static struct {
  typeof(fopen) *fopen;
  typeof(open) *open;
  typeof(stat) *stat;
  typeof(readdir) *readdir;
  typeof(fseeko) *fseeko;
  typeof(lseek) *lseek;
  typeof(fread) *fread;
  typeof(read) *read;
  typeof(pread) *pread;
  typeof(VSIFReadL) *vsi_read;
} real = {fopen, open, stat, readdir, fseeko, lseek, fread, read, pread};

/* ---- Reporting ------------------------------------------------------------------------------- */

/* Drivers try many names, some of which are no paths, in a working folder that may be closed. */
static bool means_absence(const char *path, int cause) {
  if (cause == EACCES) return *path != '/' && faccessat(AT_FDCWD, ".", X_OK, AT_EACCESS) != 0;
  return cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG || cause == EINVAL;
}

static void report_path(const char *path, const char *action) {
  const int cause = errno;
  const bool counts = gdal_current_call() && !means_absence(path, cause);
  errno = cause;
  if (!counts) return;
  Error error;
  file_system_error(&error, path, action);
  gdal_note_loss(gdal_current_call(), error.message);
  errno = cause;
}

static void report_flaw(int descriptor, const char *flaw) {
  const int cause = errno;
  char link[32], path[PATH_MAX] = "";
  Error error;
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  file_error(&error, readlink(link, path, sizeof path - 1) > 0 ? path : "a file", "%s", flaw);
  gdal_note_loss(gdal_current_call(), error.message);
  errno = cause;
}

/* A driver that is only trying a file may read a folder, or seek to before the start. */
static void report_failure(int descriptor) {
  if (gdal_current_call() && errno != EISDIR && errno != EINVAL)
    report_flaw(descriptor, strerror(errno));
}

/* ---- Names ----------------------------------------------------------------------------------- */

/* A file that cannot be opened to write is tried again to read. */
static FILE *watched_fopen(const char *path, const char *mode) {
  FILE *stream = real.fopen(path, mode);
  if (!stream && !strpbrk(mode, "wa+")) report_path(path, "open");
  return stream;
}

static int watched_open(const char *path, int flags, mode_t mode) {
  const int descriptor = real.open(path, flags, mode);
  if (descriptor < 0 && (flags & O_ACCMODE) == O_RDONLY) report_path(path, "open");
  return descriptor;
}

/* GDAL also looks for its own settings, in folders that may be closed to this user. */
static int watched_stat(const char *path, struct stat *info) {
  const int result = real.stat(path, info);
  if (result != 0 && errno != EACCES) report_path(path, "look for it");
  return result;
}

/* For a GDAL that was built against glibc before 2.33. */
static int watched_old_stat(int, const char *path, struct stat *info) {
  return watched_stat(path, info);
}

/* Sidecars are found in the list of their folder. */
static struct dirent *watched_readdir(DIR *folder) {
  if (!gdal_current_call()) return real.readdir(folder);
  errno = 0;
  struct dirent *entry = real.readdir(folder);
  if (!entry && errno) report_failure(dirfd(folder));
  return entry;
}

/* ---- Contents -------------------------------------------------------------------------------- */

static int watched_fseeko(FILE *stream, off_t offset, int whence) {
  const int result = real.fseeko(stream, offset, whence);
  if (result != 0) report_failure(fileno(stream));
  return result;
}

static off_t watched_lseek(int descriptor, off_t offset, int whence) {
  const off_t result = real.lseek(descriptor, offset, whence);
  if (result < 0) report_failure(descriptor);
  return result;
}

/* To read up to the end is usual. The kernel's own files take no blocks, and claim a size that they
 * do not have. */
static void check_end(int descriptor, off_t position) {
  struct stat info;
  if (fstat(descriptor, &info) != 0 || (info.st_blocks > 0 && position < 0))
    report_failure(descriptor);
  else if (info.st_blocks > 0 && position < info.st_size)
    report_flaw(descriptor, "a read stopped before the end of the file");
}

static ssize_t watched_read(int descriptor, void *data, size_t size) {
  const ssize_t done = real.read(descriptor, data, size);
  if (done < 0 && errno != EINTR) report_failure(descriptor);
  if (done == 0 && size && gdal_current_call())
    check_end(descriptor, lseek(descriptor, 0, SEEK_CUR));
  return done;
}

static ssize_t watched_pread(int descriptor, void *data, size_t size, off_t offset) {
  const ssize_t done = real.pread(descriptor, data, size, offset);
  if (done < 0 && errno != EINTR) report_failure(descriptor);
  if (done == 0 && size && gdal_current_call()) check_end(descriptor, offset);
  return done;
}

static void check_deflated(int descriptor, int64_t end, const void *data, size_t size) {
  Error flaw;
  if (!deflated_check_read(descriptor, end - (int64_t)size, data, size, &flaw))
    report_flaw(descriptor, flaw.message);
}

/* libtiff asks for each block on its own. That is seen in GDAL's own function to read, or else in
 * fread, where GDAL was linked to call its own functions directly. */
static thread_local int vsi_depth;

static size_t watched_fread(void *data, size_t size, size_t count, FILE *stream) {
  if (!gdal_current_call() || size == 0) return real.fread(data, size, count, stream);
  errno = 0;
  const size_t done = real.fread(data, size, count, stream);
  if (done < count && errno)
    report_failure(fileno(stream));
  else if (done < count)
    check_end(fileno(stream), ftello(stream));
  else if (vsi_depth == 0 && may_be_deflated(data, size * count))
    check_deflated(fileno(stream), ftello(stream), data, size * count);
  return done;
}

/* A file that is in memory, or within another, has the descriptor 0. */
static size_t watched_vsi_read(void *data, size_t size, size_t count, VSILFILE *file) {
  if (!gdal_current_call()) return real.vsi_read(data, size, count, file);
  vsi_depth++;
  const size_t done = real.vsi_read(data, size, count, file);
  vsi_depth--;
  if (done < count || !may_be_deflated(data, size * count)) return done;
  const int descriptor = (int)(intptr_t)gdal.FGetNativeFileDescriptorL(file);
  if (descriptor > 0) check_deflated(descriptor, (int64_t)gdal.FTellL(file), data, size * count);
  return done;
}

/* ---- Starting -------------------------------------------------------------------------------- */

/* SQLite reads a GeoPackage by itself, and GDAL takes its failure for a tile that was left out. */
static const void *find_sqlite(void) {
  void *library = dlopen(GDAL_SONAME, RTLD_LAZY | RTLD_NOLOAD);
  return library ? dlsym(library, "sqlite3_step") : nullptr;
}

bool file_calls_watch(void) {
  static const Redirection redirections[] = {
      {"fopen", (AnyFunction *)watched_fopen, &real.fopen},
      {"open", (AnyFunction *)watched_open, &real.open},
      {"stat", (AnyFunction *)watched_stat, &real.stat},
      {"__xstat", (AnyFunction *)watched_old_stat},
      {"readdir", (AnyFunction *)watched_readdir, &real.readdir},
      {"fseeko", (AnyFunction *)watched_fseeko, &real.fseeko},
      {"lseek", (AnyFunction *)watched_lseek, &real.lseek},
      {"fread", (AnyFunction *)watched_fread, &real.fread},
      {"read", (AnyFunction *)watched_read, &real.read},
      {"pread", (AnyFunction *)watched_pread, &real.pread},
      {"VSIFReadL", (AnyFunction *)watched_vsi_read, &real.vsi_read},
      {}};
  real.vsi_read = gdal.FReadL;
  const void *sqlite = find_sqlite();
  return imports_redirect((const void *)gdal.OpenEx, redirections) &&
         (!sqlite || imports_redirect(sqlite, redirections));
}
