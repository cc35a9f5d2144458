/* The size that a file's own header gives it, in formats whose readers make up what is missing:
 * classic netCDF, SQLite (as in a GeoPackage) and PCIDSK. */
#pragma once

#include "core/arithmetic.h"
#include "core/error.h"

/* The least that the file must hold; 0 if it is of another format. */
bool declared_size(const char *path, Wide *size, Error *error);
