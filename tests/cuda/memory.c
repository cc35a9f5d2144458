/* Device and pinned memory. Each block lies between two pages that are never readable, and ends as
 * near the second as its alignment allows. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/cuda/double.h"

enum { ALIGNMENT = 256, PAGE = 64 << 10, GARBAGE = 0xcd, MOST_GARBAGE = 1 << 20 };

typedef struct Block {
  struct Block *next;
  Context *context; /* null if it is pinned host memory */
  char *start, *pages;
  size_t bytes, page_bytes;
} Block;

static Block *blocks;

static size_t round_up(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

static void protect(const Block *block, int access) {
  require(mprotect(block->pages, block->page_bytes, access) == 0, "mprotect failed");
}

static char *add_block(Context *context, size_t bytes) {
  require(bytes > 0, "an allocation cannot be empty");
  const size_t padded = round_up(bytes, ALIGNMENT), page_bytes = round_up(bytes, PAGE);
  char *map = mmap(nullptr, page_bytes + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Block *block = malloc(sizeof *block);
  require(map != MAP_FAILED && block, "the host is out of memory");
  *block =
      (Block){blocks, context, map + PAGE + page_bytes - padded, map + PAGE, bytes, page_bytes};
  protect(block, PROT_READ | PROT_WRITE);
  memset(block->start, GARBAGE, bytes < MOST_GARBAGE ? bytes : MOST_GARBAGE);
  memset(block->start + bytes, GARBAGE, padded - bytes);
  if (context) protect(block, PROT_NONE);
  cuda_double_counts.allocations++;
  blocks = block;
  return block->start;
}

static size_t remove_block(const Context *context, const char *start) {
  Block **link = &blocks;
  while (*link && ((*link)->start != start || (*link)->context != context)) link = &(*link)->next;
  Block *block = *link;
  require(block, "that is not the start of a live allocation of this kind and context");
  const size_t bytes = block->bytes;
  require(!has_pending_use(start, bytes), "work that uses the memory is pending");
  *link = block->next;
  munmap(block->pages - PAGE, block->page_bytes + 2 * PAGE);
  free(block);
  cuda_double_counts.allocations--;
  return bytes;
}

bool is_on_device(const Context *context, const void *start, size_t bytes) {
  for (const Block *block = blocks; block; block = block->next) {
    const size_t offset = (uintptr_t)start - (uintptr_t)block->start;
    if (block->context != context || offset >= block->bytes) continue;
    require(bytes <= block->bytes - offset, "a copy runs past the end of its allocation");
    return true;
  }
  return false;
}

bool is_pinned(const void *start, size_t bytes) {
  return is_on_device(nullptr, start, bytes);
}

void open_memory(const Context *context) {
  for (const Block *block = blocks; block; block = block->next)
    if (block->context == context) protect(block, PROT_READ | PROT_WRITE);
}

void close_memory(const Context *context) {
  for (const Block *block = blocks; block; block = block->next) {
    if (block->context != context) continue;
    for (size_t i = block->bytes; i % ALIGNMENT; i++)
      require((unsigned char)block->start[i] == GARBAGE, "a kernel wrote past an allocation");
    protect(block, PROT_NONE);
  }
}

static int allocate(char **address, size_t bytes) {
  Context *context = current_context();
  if (bytes > context->free_bytes) return OUT_OF_MEMORY;
  context->free_bytes -= bytes;
  *address = add_block(context, bytes);
  return 0;
}

EXPORT int cuMemAlloc_v2(char **address, size_t bytes) {
  ENTER();
  return allocate(address, bytes);
}

/* A pool is nothing but a name. */
static char pool_name;

EXPORT int cuMemPoolCreate(void **pool, const void *) {
  ENTER();
  *pool = &pool_name;
  return 0;
}

EXPORT int cuMemPoolSetAttribute(const void *pool, int attribute, const void *value) {
  ENTER();
  require(pool == &pool_name && attribute && value, "no such pool or attribute");
  return 0;
}

EXPORT int cuMemAllocFromPoolAsync(char **address, size_t bytes, const void *pool, void *) {
  ENTER();
  require(pool == &pool_name, "no such pool");
  return allocate(address, bytes);
}

void free_block(Context *context, const char *start) {
  context->free_bytes += remove_block(context, start);
}

EXPORT int cuMemFree_v2(const char *address) {
  ENTER();
  free_block(current_context(), address);
  return 0;
}

EXPORT int cuMemHostAlloc(char **memory, size_t bytes, unsigned flags) {
  ENTER();
  current_context();
  require(flags <= 1, "the double knows no such flags");
  *memory = add_block(nullptr, bytes);
  return 0;
}

EXPORT int cuMemFreeHost(const char *memory) {
  ENTER();
  current_context();
  remove_block(nullptr, memory);
  return 0;
}
