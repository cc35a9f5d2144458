/* A set of backends, as bits. Among its members, the higher bit wins. */
#pragma once

#include "core/error.h"
#include "core/shape.h"

typedef enum BackendId { BACKEND_CPU, BACKEND_OPENCL, BACKEND_CUDA, BACKEND_COUNT } BackendId;

/* All zeros is the empty set. */
typedef struct BackendSet {
  uint32_t bits;
} BackendSet;

static inline BackendSet backend_set_of(BackendId backend) {
  return (BackendSet){UINT32_C(1) << backend};
}

static inline BackendSet backend_set_all(void) {
  return (BackendSet){(UINT32_C(1) << BACKEND_COUNT) - 1};
}

static inline BackendSet backend_set_union(BackendSet a, BackendSet b) {
  return (BackendSet){a.bits | b.bits};
}

static inline BackendSet backend_set_intersection(BackendSet a, BackendSet b) {
  return (BackendSet){a.bits & b.bits};
}

static inline BackendSet backend_set_difference(BackendSet a, BackendSet b) {
  return (BackendSet){a.bits & ~b.bits};
}

static inline bool backend_set_is_empty(BackendSet set) {
  return set.bits == 0;
}

static inline bool backend_set_equal(BackendSet a, BackendSet b) {
  return a.bits == b.bits;
}

static inline bool backend_set_has(BackendSet set, BackendId backend) {
  return (set.bits >> backend) & 1;
}

static inline bool backend_set_overlaps(BackendSet a, BackendSet b) {
  return (a.bits & b.bits) != 0;
}

/* The member of highest priority, or BACKEND_COUNT for the empty set. */
BackendId backend_set_highest(BackendSet set);

const char *backend_name(BackendId backend);
/* The members' names, highest first, parted by commas. */
Label backend_set_label(BackendSet set);
/* Reads names parted by spaces or commas. Null gives the empty set; a text must name a backend.
 * A failure has the status `blame`. */
bool backend_set_parse(const char *text, BackendSet *set, Status blame, Error *error);
