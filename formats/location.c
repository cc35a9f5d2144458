#include "formats/location.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "formats/file_error.h"
#include "formats/target.h"

/* ---- Extensions ------------------------------------------------------------------------------ */

#ifdef GRAPHRUN_RASTER
#define RASTER_FORMAT (&raster_format)
#else
#define RASTER_FORMAT nullptr
#endif
#ifdef GRAPHRUN_HDF5
#define HDF5_FORMAT (&hdf5_format)
#else
#define HDF5_FORMAT nullptr
#endif

typedef struct FileType {
  const char *extensions; /* parted by spaces; messages show the first */
  const Format *format;   /* null in a build that lacks... */
  const char *package;    /* ...this */
} FileType;

static const FileType file_types[] = {
    {".npy", &npy_format},
    {".raw", &raw_format},
    {".npz", &npz_format},
    {".safetensors", &safetensors_format},
    {".index.json .index.fp16.json .index.bf16.json", &shards_format},
    {".h5 .hdf5 .he5 .nxs .nx .cxi .h5ad", HDF5_FORMAT, "HDF5 (libhdf5-dev)"},
    {".tif .tiff .gtiff", RASTER_FORMAT, "GDAL (libgdal-dev)"},
    {".png", RASTER_FORMAT, "GDAL (libgdal-dev)"}};

static bool has_extension(const char *path, const char *extensions) {
  const size_t size = strlen(path);
  for (size_t length; *extensions; extensions += length + (extensions[length] == ' ')) {
    length = strcspn(extensions, " ");
    if (length <= size && strncasecmp(path + size - length, extensions, length) == 0) return true;
  }
  return false;
}

static const FileType *type_by_extension(const char *path) {
  for (int i = 0; i < COUNT_OF(file_types); i++)
    if (has_extension(path, file_types[i].extensions)) return &file_types[i];
  return nullptr;
}

static Label known_extensions(void) {
  Label list = {""};
  for (int i = 0; i < COUNT_OF(file_types); i++) {
    const char *extensions = file_types[i].extensions;
    const size_t length = strlen(list.text);
    snprintf(list.text + length, sizeof list.text - length, "%s%.*s", i ? ", " : "",
             (int)strcspn(extensions, " "), extensions);
  }
  return list;
}

/* ---- FILE:NAME ------------------------------------------------------------------------------- */

static bool set_path(Location *location, const char *text, size_t length) {
  if (length >= sizeof location->path) return false;
  memcpy(location->path, text, length);
  location->path[length] = '\0';
  return true;
}

/* Whether the colon is part of the name of a file or folder that exists. */
static bool is_within_name(Location *location, const char *text, const char *colon) {
  struct stat info;
  return set_path(location, text, (size_t)(strchrnul(colon, '/') - text)) &&
         lstat(location->path, &info) == 0;
}

static bool is_regular_file(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

/* FILE ends at the first colon that follows a known extension or, for reading, any file. */
static bool split(const char *text, bool reading, Location *location, Error *error) {
  for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
    if (is_within_name(location, text, colon)) continue;
    if (!set_path(location, text, (size_t)(colon - text))) break;
    location->member = colon + 1;
    if (type_by_extension(location->path) || (reading && is_regular_file(location->path)))
      return *location->member ||
             FAIL(error, GRAPHRUN_ERROR_USAGE, "%s: a name must follow the colon", text);
  }
  location->member = nullptr;
  errno = ENAMETOOLONG;
  return set_path(location, text, strlen(text)) || FAIL_SYSTEM(error, text, "open");
}

/* ---- Formats --------------------------------------------------------------------------------- */

static bool accept(Location *location, const Format *format, Error *error) {
  location->format = format;
  return !location->member || format->has_members ||
         FAIL(error, GRAPHRUN_ERROR_USAGE, "%s: a %s file holds one tensor, so leave out ':%s'",
              location->path, format->name, location->member);
}

static bool accept_type(Location *location, const FileType *type, Error *error) {
  return type->format ? accept(location, type->format, error)
                      : FAIL_FILE(error, location->path,
                                  "this build cannot handle such files; install %s and build again",
                                  type->package);
}

static bool refuse_unknown(const Location *location, const char *advice, Error *error) {
  return FAIL(error, GRAPHRUN_ERROR_USAGE, "%s: unknown file type; the supported ones are %s%s",
              location->path, known_extensions().text, advice);
}

static TargetKind kind_at(const char *path) {
  Target target;
  return target_find(path, &target) ? target.kind : TARGET_NEW;
}

static bool locate_raw(Location *location, const FileType *type, int64_t offset, Error *error) {
  if (!type || type->format == &raw_format || offset > 0)
    return accept(location, &raw_format, error);
  return FAIL(error, GRAPHRUN_ERROR_USAGE,
              "%s: the input has format=\"raw\", so this %s file's header would be read as data",
              location->path, strrchr(location->path, '.'));
}

/* What has no known extension is left to GDAL, which also reads some folders. */
bool locate_source(const SourceRequest *request, Location *location, Error *error) {
  const Format *const fallback = RASTER_FORMAT;
  if (!split(request->path, true, location, error)) return false;
  const FileType *type = type_by_extension(location->path);
  if (request->raw) return locate_raw(location, type, request->raw->offset, error);
  if (type) return accept_type(location, type, error);
  Target target;
  if (!target_find(location->path, &target)) return FAIL_SYSTEM(error, location->path, "open");
  const TargetKind kind = target.kind;
  if (fallback && (kind == TARGET_FILE || kind == TARGET_FOLDER))
    return accept(location, fallback, error);
  if (kind != TARGET_FILE) return accept(location, &npy_format, error); /* to say what it is */
  return refuse_unknown(location,
                        ", and many more in a build with GDAL (libgdal-dev). Bare data needs an "
                        "<input> with format=\"raw\"",
                        error);
}

/* Devices and pipes have no extension to go by, and get .npy. So does a folder, to be refused as
 * what it is. */
bool locate_sink(const SinkRequest *request, Location *location, Error *error) {
  if (!split(request->path, false, location, error)) return false;
  const FileType *type = type_by_extension(location->path);
  if (type) return accept_type(location, type, error);
  const TargetKind kind = kind_at(location->path);
  return kind == TARGET_NEW || kind == TARGET_FILE ? refuse_unknown(location, "", error)
                                                   : accept(location, &npy_format, error);
}
