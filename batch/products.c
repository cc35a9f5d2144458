#include "batch/products.h"

#include <stdlib.h>

#include "batch/records.h"
#include "formats/file_log.h"

static void add_stamp(void *stamps, uint64_t stamp) {
  buffer_add(stamps, &stamp, sizeof stamp);
}

static void add_outputs(void *stamps, const Record *record) {
  record_visit_outputs(record, add_stamp, stamps);
}

static int compare_stamps(const void *first, const void *second) {
  const uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
  return (a > b) - (a < b);
}

static void read_stamps(Products *products) {
  Buffer *stamps = &products->stamps;
  add_stamp(stamps, 0); /* so that they are read only once, even if there are none */
  for (const char *folder = NULL; (folder = folders_next(products->folders, folder));)
    records_read(folder, add_outputs, stamps);
  if (!stamps->failed)
    qsort(stamps->data, stamps->size / sizeof(uint64_t), sizeof(uint64_t), compare_stamps);
}

bool products_include(Products *products, const char *path) {
  const Buffer *stamps = &products->stamps;
  if (!stamps->data) read_stamps(products);
  struct stat info;
  return !stamps->failed && stat(path, &info) == 0 &&
         bsearch(&(uint64_t){file_stamp(&info)}, stamps->data, stamps->size / sizeof(uint64_t),
                 sizeof(uint64_t), compare_stamps);
}
