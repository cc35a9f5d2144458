/* Compiled kernels on disk, in $GRAPHRUN_CACHE_DIR or else graphrun/ in the user's cache folder.
 *
 * The cache is private to the user, atomic, checksummed and bounded. Nothing that goes wrong with
 * it is an error: it only costs a compilation. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct CacheKey {
  uint64_t words[2];
} CacheKey;

/* Start with all zeros, and add everything that the binary depends on: source, compiler, flags and
 * the hardware's features. */
void cache_key_add(CacheKey *key, const void *data, size_t size);

/* Gives bytes to free, or null. */
void *kernel_cache_read(CacheKey key, size_t *size);
void kernel_cache_write(CacheKey key, const void *data, size_t size);
