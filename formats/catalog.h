/* A container that is open for reading, with what its directory says. The sources of one run share
 * it, so that a thousand tensors from one file cost one descriptor and one pass over the names. */
#pragma once

#include "core/table.h"
#include "formats/input_file.h"
#include "formats/tensor_file.h"

typedef struct Catalog {
  const char *path; /* first, as the key of Catalogs */
  Arena arena;
  InputFile *file;
  const char **names;
  int count;
  Table numbers;
  void *content; /* the format's own */
  void (*release)(void *content);
} Catalog;

/* A format's part: adds the names and sets the content, or fails through the catalog's arena. */
typedef void CatalogReader(Catalog *catalog);

/* Reads the file unless `catalogs`, which owns the result, has it already. Null on failure. */
Catalog *catalog_get(Catalogs *catalogs, const char *path, CatalogReader *read, Error *error);
/* As member_choose. */
int catalog_choose(const Catalog *catalog, const SourceRequest *request, Error *error);
/* The numbers to list: that of the member that was named, or else all. */
bool catalog_select(const Catalog *catalog, const SourceRequest *request, Range *numbers,
                    Error *error);
/* The number of a name, or -1. */
int catalog_find(const Catalog *catalog, const char *name);

/* For readers. A name must outlive the catalog; one that is added again keeps its number. */
int catalog_add(Catalog *catalog, const char *name);
void catalog_read_bytes(Catalog *catalog, int64_t offset, void *data, int64_t size);
[[noreturn]] void catalog_refuse(Catalog *catalog, const char *format, ...) PRINTF_LIKE(2, 3);
