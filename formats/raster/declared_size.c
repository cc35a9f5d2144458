#include "formats/raster/declared_size.h"

#include <stdlib.h>
#include <string.h>

#include "formats/input_file.h"

/* Once it has left the file or failed, all numbers are 0. */
typedef struct Cursor {
  const InputFile *file;
  Wide at;
  Error *error;
  bool failed;
} Cursor;

static bool is_within(const Cursor *cursor) {
  return !cursor->failed && cursor->at <= cursor->file->size;
}

static void take_bytes(Cursor *cursor, void *bytes, int count) {
  cursor->at += count;
  if (is_within(cursor))
    cursor->failed =
        !input_file_read(cursor->file, (int64_t)cursor->at - count, bytes, count, cursor->error);
}

static int64_t take_big_endian(Cursor *cursor, int width) {
  unsigned char bytes[8] = {};
  take_bytes(cursor, bytes, width);
  uint64_t number = 0;
  for (int i = 0; i < width; i++) number = number << 8 | bytes[i];
  return (int64_t)(number & INT64_MAX);
}

/* ---- Classic netCDF -------------------------------------------------------------------------- */

typedef struct Netcdf {
  Cursor *cursor;
  int count_width, offset_width;
  int64_t dimension_count, *dimensions; /* the one of the records is 0 */
} Netcdf;

typedef struct Variable {
  Wide start, size; /* of one record, if it has records */
  bool has_records;
} Variable;

static Wide padded(Wide size) {
  return (size + 3) / 4 * 4;
}

static int64_t take_count(Netcdf *netcdf) {
  return take_big_endian(netcdf->cursor, netcdf->count_width);
}

/* A list starts with its kind. No item is shorter than a byte. */
static int64_t take_list_length(Netcdf *netcdf) {
  netcdf->cursor->at += 4;
  return min64(take_count(netcdf), netcdf->cursor->file->size);
}

static int take_type_size(Netcdf *netcdf) {
  static const int sizes[] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
  const int64_t type = take_big_endian(netcdf->cursor, 4);
  return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

static void skip_array(Netcdf *netcdf, int element_size) {
  const Wide count = take_count(netcdf);
  netcdf->cursor->at += padded(count * element_size);
}

static void skip_attributes(Netcdf *netcdf) {
  for (int64_t left = take_list_length(netcdf); left > 0 && is_within(netcdf->cursor); left--) {
    skip_array(netcdf, 1);
    skip_array(netcdf, take_type_size(netcdf));
  }
}

static void take_dimensions(Netcdf *netcdf) {
  Cursor *cursor = netcdf->cursor;
  const int64_t count = take_list_length(netcdf);
  if (!is_within(cursor)) return;
  netcdf->dimensions = allocate((size_t)(count + 1) * sizeof(int64_t), cursor->error);
  cursor->failed = !netcdf->dimensions;
  while (netcdf->dimension_count < count && is_within(cursor)) {
    skip_array(netcdf, 1);
    netcdf->dimensions[netcdf->dimension_count++] = take_count(netcdf);
  }
}

static Wide capped(Wide size) {
  return size < INT64_MAX ? size : INT64_MAX;
}

static Variable take_variable(Netcdf *netcdf) {
  Variable variable = {.size = 1};
  skip_array(netcdf, 1);
  for (int64_t axes = take_count(netcdf); axes > 0 && is_within(netcdf->cursor); axes--) {
    const int64_t id = take_count(netcdf);
    const bool known = netcdf->dimensions && id < netcdf->dimension_count;
    const int64_t length = known ? netcdf->dimensions[id] : 1;
    variable.has_records |= length == 0;
    variable.size = capped(variable.size * max64(length, 1));
  }
  skip_attributes(netcdf);
  variable.size = capped(variable.size * take_type_size(netcdf));
  take_count(netcdf); /* its size again, unless that is too large */
  variable.start = take_big_endian(netcdf->cursor, netcdf->offset_width);
  return variable;
}

/* Each record holds a padded part of every variable that has records; a lone one is not padded. */
static Wide end_of_variables(Netcdf *netcdf, int64_t records) {
  Wide end = 0, record_size = 0;
  Variable last = {};
  for (int64_t left = take_list_length(netcdf); left > 0 && is_within(netcdf->cursor); left--) {
    const Variable variable = take_variable(netcdf);
    if (variable.has_records) {
      record_size = last.has_records ? padded(record_size) + padded(variable.size) : variable.size;
      last = variable;
    } else if (variable.start + variable.size > end) {
      end = variable.start + variable.size;
    }
  }
  if (!last.has_records || records == 0) return end;
  return last.start + capped(record_size) * (records - 1) + last.size;
}

static Wide netcdf_size(Cursor *cursor, int version) {
  Netcdf netcdf = {cursor, version == 5 ? 8 : 4, version == 1 ? 4 : 8};
  cursor->at = 4;
  const int64_t records = take_count(&netcdf);
  const bool counted = records != (version == 5 ? INT64_MAX : UINT32_MAX);
  take_dimensions(&netcdf);
  skip_attributes(&netcdf);
  const Wide end = end_of_variables(&netcdf, counted ? records : 0);
  free(netcdf.dimensions);
  return end > cursor->at ? end : cursor->at;
}

/* ---- Any file -------------------------------------------------------------------------------- */

/* SQLite notices a page that is missing, but not one that is short. */
static Wide sqlite_size(Cursor *cursor) {
  const int64_t page_size = take_big_endian(cursor, 2);
  return round_up(cursor->file->size, page_size > 1 ? page_size : 65536);
}

static Wide pcidsk_size(Cursor *cursor) {
  char blocks[16 + 1] = "";
  take_bytes(cursor, blocks, sizeof blocks - 1);
  return (Wide)strtoll(blocks, nullptr, 10) * 512;
}

static Wide size_by_header(Cursor *cursor) {
  char magic[16 + 1] = "";
  take_bytes(cursor, magic, sizeof magic - 1);
  if (strcmp(magic, "SQLite format 3") == 0) return sqlite_size(cursor);
  if (strncmp(magic, "PCIDSK  ", 8) == 0) return pcidsk_size(cursor);
  const bool is_netcdf = strncmp(magic, "CDF", 3) == 0 && magic[3] && strchr("\1\2\5", magic[3]);
  return is_netcdf ? netcdf_size(cursor, magic[3]) : 0;
}

bool declared_size(const char *path, Wide *size, Error *error) {
  InputFile *file = input_file_open(path, error);
  if (!file) return false;
  Cursor cursor = {file, 0, error};
  *size = size_by_header(&cursor);
  input_file_close(file);
  return !cursor.failed;
}
