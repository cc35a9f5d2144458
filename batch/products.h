/* Tells the files that a batch has written from the user's own, by the records beside them. */
#pragma once

#include "batch/places.h"

/* Set `folders`, and leave the rest zero. Their records are read on first need. */
typedef struct Products {
  const Folders *folders;
  Buffer stamps; /* in order */
} Products;

/* Whether a record names the file as an output, just as it is now. False too if memory ran out,
 * which `stamps` then says. */
bool products_include(Products *products, const char *path);
