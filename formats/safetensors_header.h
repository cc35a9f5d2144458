/* The header of a safetensors file: its length, then JSON that gives each tensor's type, shape and
 * place in the data that follows. */
#pragma once

#include "formats/catalog_json.h"
#include "formats/float8.h"

enum { SAFETENSORS_PREFIX_SIZE = 8, SAFETENSORS_LONGEST_HEADER = LONGEST_JSON };

#define SAFETENSORS_METADATA "__metadata__"

typedef struct StoredTensor {
  const char *name, *code;
  Dtype dtype;          /* none if we have no such type */
  const Float8 *float8; /* null, or what the bytes of a uint8 tensor really are */
  json_t *shape;
  int64_t offset, size; /* in the file */
} StoredTensor;

typedef struct SafetensorsHeader {
  json_t *root, *metadata; /* the metadata may be null */
  StoredTensor *tensors;   /* numbered as the catalog's names */
} SafetensorsHeader;

/* A CatalogReader, whose content is a SafetensorsHeader. */
void safetensors_header_read(Catalog *catalog);

/* "F32" and so on; null for a type that the format lacks. */
const char *safetensors_code(Dtype dtype);
