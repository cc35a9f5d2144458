/* The system's C compiler, run in the background, and the libraries that it makes. */
#pragma once

#include "backends/kernel_cache.h"

/* A compilation under way. No thread waits on it, and neither does the process's exit. */
typedef struct Compilation {
  int finished; /* a pipe that gets a byte on success, and is closed in any case */
  int library;
} Compilation;

/* The key of the library that this source would give; false if there is no compiler. */
bool compiler_key(const char *source, CacheKey *key);
bool compilation_start(Compilation *compilation, const char *source);
bool compilation_is_over(const Compilation *compilation, bool wait);
/* Gives the library's bytes to free, or null if it failed or is not over. */
void *compilation_end(Compilation *compilation, size_t *size);

/* A handle for dlsym and dlclose, or null. Needs no folder from which programs may run. */
void *library_from_bytes(const void *bytes, size_t size);
