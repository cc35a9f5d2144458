#include "core/window.h"

void window_whole(const Shape *shape, Window *window) {
  window->rank = shape->rank;
  for (int axis = 0; axis < shape->rank; axis++)
    window->axes[axis] = (Range){0, shape->dims[axis], 1};
}

void window_shape(const Window *window, Shape *shape) {
  shape->rank = window->rank;
  for (int axis = 0; axis < window->rank; axis++)
    shape->dims[axis] = range_count(window->axes[axis]);
}

int64_t window_count(const Window *window) {
  int64_t count = 1;
  for (int axis = 0; axis < window->rank; axis++) count *= range_count(window->axes[axis]);
  return count;
}

static bool range_contains(Range parent, Range part) {
  const int64_t count = range_count(part);
  if (count == 0) return true;
  const int64_t last = part.start + (count - 1) * part.step;
  return part.start >= parent.start && last < parent.end &&
         (part.start - parent.start) % parent.step == 0 &&
         (count == 1 || part.step % parent.step == 0);
}

bool window_contains(const Window *parent, const Window *part) {
  if (parent->rank != part->rank) return false;
  for (int axis = 0; axis < parent->rank; axis++)
    if (part->axes[axis].step <= 0 || !range_contains(parent->axes[axis], part->axes[axis]))
      return false;
  return true;
}

Range range_split(Range range, int64_t index, int64_t parts) {
  const int64_t count = range_count(range), each = count / parts, extra = count % parts;
  const int64_t start = range.start + (index * each + min64(index, extra)) * range.step;
  const int64_t size = each + (index < extra);
  return (Range){start, size ? start + (size - 1) * range.step + 1 : start, range.step};
}
