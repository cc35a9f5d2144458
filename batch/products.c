#include "batch/products.h"

#include <stdlib.h>

#include "batch/records.h"
#include "formats/file_log.h"

static void add_key(void *keys, uint64_t key) {
  buffer_add(keys, &key, sizeof key);
}

static void add_record(void *keys, const Record *record) {
  record_visit_outputs(record, add_key, keys);
}

static int compare_keys(const void *first, const void *second) {
  const uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
  return (a > b) - (a < b);
}

static void read_keys(Products *products) {
  Buffer *keys = &products->keys;
  add_key(keys, 0); /* so that they are read only once, even if there are none */
  for (const char *folder = nullptr; (folder = folders_next(products->folders, folder));)
    records_read(folder, add_record, keys);
  if (!keys->failed)
    qsort(keys->data, keys->size / sizeof(uint64_t), sizeof(uint64_t), compare_keys);
}

bool products_include(Products *products, const char *path, const char *input) {
  const Buffer *keys = &products->keys;
  if (!keys->data) read_keys(products);
  struct stat info;
  return !keys->failed && stat(path, &info) == 0 &&
         bsearch(&(uint64_t){descent_key(file_stamp(&info), input)}, keys->data,
                 keys->size / sizeof(uint64_t), sizeof(uint64_t), compare_keys);
}
