#include "batch/parts.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "batch/record.h"
#include "core/arithmetic.h"

/* By name, since a build may lack the format. */
static bool is_of_format(const Location *input, const char *name) {
  return strcmp(input->format->name, name) == 0;
}

/* With its dot; empty if there is none. */
static const char *extension_of(const char *path) {
  const char *dot = strrchr(basename(path), '.');
  return dot ? dot : path + strlen(path);
}

bool parts_differ_by_tensor(const Location *input) {
  return is_of_format(input, "hdf5");
}

bool may_have_parts(const Location *input) {
  const char *extension = extension_of(input->path);
  if (is_of_format(input, "raster"))
    return strncasecmp(extension, ".tif", 4) != 0 && strcasecmp(extension, ".png") != 0;
  return input->format == &shards_format || parts_differ_by_tensor(input);
}

static void ignore_tensor(void *context, const graphrun_stored *tensor) {
  (void)context, (void)tensor;
}

bool can_list(const char *file, Error *error) {
  return tensor_file_list(file, ignore_tensor, NULL, error);
}

void parts_visit(const Location *input, const char *name, const FileListener *listener) {
  Error ignored;
  file_log_listen(listener);
  if (parts_differ_by_tensor(input)) {
    Source *source = input->format->open(
        &(SourceRequest){input->path, .name = name, .member = input->member}, &ignored);
    if (source) source->methods->close(source);
  } else {
    can_list(input->path, &ignored);
  }
  file_log_listen(NULL);
}

/* The first `stem` characters of the raster's path, and then the ending in either case. */
static void record_absent(Buffer *line, const char *raster, size_t stem, const char *ending) {
  char path[PATH_MAX + NAME_MAX];
  snprintf(path, sizeof path, "%.*s%s", (int)stem, raster, ending);
  record_add_absence(line, path);
  for (char *letter = path + stem; *letter; letter++)
    if (*letter >= 'a' && *letter <= 'z') *letter += 'A' - 'a';
  record_add_absence(line, path);
}

/* These give a raster its nodata, its mask, or its place on Earth. */
void parts_record_absent(Buffer *line, const Location *input) {
  static const char *const after_name[] = {".aux.xml", ".msk", "w"};
  static const char *const after_stem[] = {".wld", ".tab", ".prj"};
  if (!is_of_format(input, "raster")) return;
  const char *path = input->path, *extension = extension_of(path);
  const size_t length = strlen(path), stem = (size_t)(extension - path);
  for (int i = 0; i < COUNT_OF(after_name); i++) record_absent(line, path, length, after_name[i]);
  for (int i = 0; i < COUNT_OF(after_stem); i++) record_absent(line, path, stem, after_stem[i]);
  if (length - stem <= 2) return;
  /* The usual world file takes the ends of the extension: .tfw for .tif, and .pgw for .png. */
  const char world[] = {'.', (char)(extension[1] | 32), (char)(path[length - 1] | 32), 'w', '\0'};
  record_absent(line, path, stem, world);
}
