/* Tells the files that a batch has written from the user's own, by the records beside them. */
#pragma once

#include "batch/places.h"

/* Set `folders`, and leave the rest zero. Their records are read on first need. */
typedef struct Products {
  const Folders *folders;
  Buffer keys; /* of descent, in order */
} Products;

/* Whether a record says that the file, just as it is now, was made from `input`. False too if
 * memory ran out, which `keys` then says. */
bool products_include(Products *products, const char *path, const char *input);
