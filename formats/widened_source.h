/* A source whose elements are stored in a narrower type than any that we compute on. */
#pragma once

#include "core/tensor_io.h"

typedef struct WidenedSource WidenedSource;

/* Converts `count` elements. `stored` may be changed, and does not overlap `wide`. */
typedef void Widen(const WidenedSource *source, void *stored, void *wide, int64_t count);

/* A format may embed this at the start of its own struct. */
struct WidenedSource {
  Source source, *stored;
  Widen *widen;
};

/* Makes a struct of `size` bytes. It owns `stored`, which may be null after an earlier failure,
 * even if it fails and gives null. */
WidenedSource *widened_source_create(size_t size, Source *stored, Dtype dtype, Widen *widen,
                                     Error *error);
