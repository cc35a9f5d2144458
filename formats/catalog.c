#include "formats/catalog.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "formats/file_log.h"
#include "formats/member.h"

/* ---- Names ----------------------------------------------------------------------------------- */

int catalog_add(Catalog *catalog, const char *name) {
  int *number = table_slot(&catalog->arena, &catalog->numbers, name, strlen(name));
  if (*number >= 0) return *number;
  *number = catalog->count;
  *ARENA_PUSH(&catalog->arena, catalog->names, catalog->count) = name;
  return *number;
}

int catalog_find(const Catalog *catalog, const char *name) {
  return table_get(&catalog->numbers, name, strlen(name));
}

int catalog_choose(const Catalog *catalog, const SourceRequest *request, Error *error) {
  const char *wanted = request->member ? request->member : request->name;
  const int number = wanted ? catalog_find(catalog, wanted) : -1;
  return number >= 0 ? number : member_choose(request, catalog->names, catalog->count, error);
}

bool catalog_select(const Catalog *catalog, const SourceRequest *request, Range *numbers,
                    Error *error) {
  const int first = request->member ? catalog_choose(catalog, request, error) : 0;
  *numbers = (Range){first, request->member ? first + 1 : catalog->count, 1};
  return first >= 0;
}

/* ---- Reading one ----------------------------------------------------------------------------- */

void catalog_read_bytes(Catalog *catalog, int64_t offset, void *data, int64_t size) {
  if (!input_file_read(catalog->file, offset, data, size, catalog->arena.error))
    arena_escape(&catalog->arena);
}

void catalog_refuse(Catalog *catalog, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_vformat(catalog->arena.error, GRAPHRUN_ERROR_FILE, format, arguments);
  va_end(arguments);
  error_prefix(catalog->arena.error, "%s", catalog->path);
  arena_escape(&catalog->arena);
}

static void close_catalog(void *item) {
  Catalog *catalog = item;
  if (catalog->release) catalog->release(catalog->content);
  input_file_close(catalog->file);
  arena_free(&catalog->arena);
  free(catalog);
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

typedef struct Opening {
  Catalog *catalog;
  const char *path;
  CatalogReader *read;
  Catalogs *catalogs;
} Opening;

static void open_catalog(void *context) {
  const Opening *opening = context;
  Catalog *catalog = opening->catalog;
  catalog->file = input_file_open(opening->path, catalog->arena.error);
  if (!catalog->file) arena_escape(&catalog->arena);
  catalog->path = catalog->file->path;
  if (catalog->file->size == 0) catalog_refuse(catalog, "is empty");
  opening->read(catalog);
  if (!tsearch(catalog, &opening->catalogs->tree, compare_paths))
    arena_fail_no_memory(&catalog->arena);
  opening->catalogs->count++;
}

Catalog *catalog_get(Catalogs *catalogs, const char *path, CatalogReader *read, Error *error) {
  Catalog **known = tfind(&path, &catalogs->tree, compare_paths);
  if (known) {
    file_log_note(path, &(*known)->file->info);
    return *known;
  }
  Catalog *catalog = allocate(sizeof *catalog, error);
  if (!catalog) return nullptr;
  if (arena_try(&catalog->arena, error, open_catalog, &(Opening){catalog, path, read, catalogs}))
    return catalog;
  close_catalog(catalog);
  return nullptr;
}

void catalogs_close(Catalogs *catalogs) {
  tdestroy(catalogs->tree, close_catalog);
  *catalogs = (Catalogs){};
}
