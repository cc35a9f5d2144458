#include "core/walk.h"

enum { SMALLEST_SLICE = 128, SMALLEST_THIN_SLICE = 2049 };

static bool continues(const Walk *walk, int outer, int inner) {
  const int64_t *far = walk_strides(walk, outer), *near = walk_strides(walk, inner);
  for (int i = 0; i < walk->width; i++)
    if (far[i] != near[i] * walk->counts[inner]) return false;
  return true;
}

static void move_axis(Walk *walk, int to, int from) {
  if (to == from) return;
  int64_t *target = walk_strides(walk, to);
  const int64_t *source = walk_strides(walk, from);
  for (int i = 0; i < walk->width; i++) target[i] = source[i];
  walk->counts[to] = walk->counts[from];
  if (walk->pinned == from) walk->pinned = to;
}

static void add_outer_axis(Walk *walk) {
  if (walk->rank++) move_axis(walk, 1, 0);
  for (int i = 0; i < walk->width; i++) walk->strides[i] = 0;
  walk->counts[0] = 1;
}

void walk_collapse(Walk *walk) {
  int kept = 0;
  for (int axis = 0; axis < walk->rank; axis++) {
    const bool free = axis != walk->pinned;
    if (free && walk->counts[axis] == 1) continue;
    if (free && kept && kept - 1 != walk->pinned && continues(walk, kept - 1, axis))
      walk->counts[axis] *= walk->counts[--kept];
    move_axis(walk, kept++, axis);
  }
  for (walk->rank = kept; walk->rank < 2;) add_outer_axis(walk);
  walk->collapsed = true;
}

static void swap(int64_t *a, int64_t *b) {
  const int64_t first = *a;
  *a = *b;
  *b = first;
}

void walk_enlarge_slices(Walk *walk) {
  const int rows = walk->rank - 2;
  const int64_t size = walk->counts[rows] * walk->counts[rows + 1];
  if (rows == 0 || size >= (walk->counts[rows] < FEW_ROWS ? SMALLEST_THIN_SLICE : SMALLEST_SLICE))
    return;
  int longest = rows;
  for (int axis = 0; axis < rows; axis++)
    if (walk->counts[axis] > walk->counts[longest]) longest = axis;
  swap(&walk->counts[rows], &walk->counts[longest]);
  for (int i = 0; i < walk->width; i++)
    swap(&walk_strides(walk, rows)[i], &walk_strides(walk, longest)[i]);
  if (walk->pinned == rows || walk->pinned == longest) walk->pinned = rows + longest - walk->pinned;
}

bool walk_next_slice(const Walk *walk, int64_t *index) {
  for (int axis = walk->rank - 3; axis >= 0; axis--) {
    const bool wraps = ++index[axis] == walk->counts[axis];
    const int64_t steps = wraps ? 1 - walk->counts[axis] : 1, *strides = walk_strides(walk, axis);
    for (int i = 0; i < walk->width; i++) walk->offsets[i] += steps * strides[i];
    if (!wraps) return true;
    index[axis] = 0;
  }
  return false;
}
