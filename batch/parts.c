#include "batch/parts.h"

#include <string.h>
#include <strings.h>

/* By name, since a build may lack the format. */
static bool is_of_format(const Location *input, const char *name) {
  return strcmp(input->format->name, name) == 0;
}

bool parts_differ_by_tensor(const Location *input) {
  return is_of_format(input, "hdf5");
}

bool may_have_parts(const Location *input) {
  const char *dot = strrchr(basename(input->path), '.');
  if (is_of_format(input, "raster"))
    return !dot || (strncasecmp(dot, ".tif", 4) != 0 && strcasecmp(dot, ".png") != 0);
  return input->format == &shards_format || parts_differ_by_tensor(input);
}

static void ignore_tensor(void *, const graphrun_stored *) {}

bool can_list(const char *file, Error *error) {
  return tensor_file_list(file, ignore_tensor, nullptr, error);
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
  file_log_listen(nullptr);
}
