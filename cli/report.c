#include "cli/report.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

void report_open(Report *report) {
  *report = (Report){.destination = stdout};
  report->text = allocated(open_memstream(&report->data, &report->size));
}

bool report_deliver(Report *report, Error *error) {
  if (fflush(report->text) != 0 || ferror(report->text))
    return fail_with(error, GRAPHRUN_ERROR_MEMORY, "out of memory");
  report->data[report->size] = '\0';
  char *text = printable_copy(report->data);
  fseek(report->text, 0, SEEK_SET);
  const bool written = fputs(text, report->destination) >= 0 && fflush(report->destination) == 0;
  const int cause = errno;
  free(text);
  /* A reader that has gone, as `head` does, has all that it wanted. */
  if (written || cause == EPIPE) return true;
  return fail_with(error, GRAPHRUN_ERROR_FILE, "cannot write to standard output: %s",
                   strerror(cause));
}

void report_close(Report *report) {
  fclose(report->text);
  free(report->data);
}

void report_remark(const char *message) {
  char *text = printable_copy(message);
  fprintf(stderr, "graphrun: %s\n", text);
  free(text);
}

/* The bytes in the character that starts the text, or 0 if it cannot be shown. */
static size_t printable_length(const char *text) {
  const unsigned char first = (unsigned char)*text;
  if (first < 0x80) return first >= ' ' || first == '\n' || first == '\t';
  const size_t length = strnlen(text, first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2);
  json_t *character = json_stringn(text, length); /* null unless it is UTF-8 */
  const bool valid = character != nullptr;
  json_decref(character);
  return valid ? length : 0;
}

char *printable_copy(const char *text) {
  char *copy = allocated(calloc(strlen(text) + 1, strlen("\\xNN")));
  for (char *end = copy; *text;) {
    const size_t length = printable_length(text);
    if (length == 0) end += sprintf(end, "\\x%02x", (unsigned char)*text++);
    end = mempcpy(end, text, length);
    text += length;
  }
  return copy;
}

ShapeText spell_shape(int rank, const int64_t *shape) {
  ShapeText spelling = {"("};
  char *end = spelling.text + 1;
  for (int axis = 0; axis < rank; axis++)
    end += sprintf(end, "%s%" PRId64, axis ? ", " : "", shape[axis]);
  strcpy(end, rank == 1 ? ",)" : ")");
  return spelling;
}

SizeText spell_size(double bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", nullptr};
  const char *const *unit = units;
  for (; bytes >= 1024 && unit[1]; unit++) bytes /= 1024;
  SizeText spelling;
  snprintf(spelling.text, sizeof spelling.text, "%.4g %s", bytes, *unit);
  return spelling;
}

void print_tensor(FILE *out, const char *name, const graphrun_type *type) {
  const char *dtype = graphrun_dtype_name(type->dtype);
  if (!dtype) {
    fprintf(out, "%s: cannot be read", name);
    return;
  }
  fprintf(out, "%s: %s %s%s", name, dtype, type->variable_length ? "at most " : "",
          spell_shape(type->rank, type->shape).text);
  if (type->nodata) fprintf(out, ", nodata %s", type->nodata);
}
