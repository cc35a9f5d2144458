/* The JSON in a container: the header of a safetensors file, or an index of shards. */
#pragma once

#include <jansson.h>

#include "formats/catalog.h"

enum { LONGEST_JSON = 100000000 };

/* Parses bytes of the catalog's file, which must be an object. `what` names them in messages. */
json_t *catalog_parse_json(Catalog *catalog, int64_t offset, int64_t size, const char *what);
