/* Windows, walks and overlap, against plain enumeration of their elements. */
#include <stdlib.h>
#include <string.h>

#include "core/overlap.h"
#include "core/walk.h"
#include "core/window.h"
#include "tests/support.h"

enum { TRIALS = 5000 };

static int64_t random_below(int64_t limit) {
  static unsigned short state[3] = {1, 2, 3};
  return nrand48(state) % limit;
}

static Range random_range(void) {
  return (Range){random_below(12), random_below(20), 1 + random_below(4)};
}

static uint32_t members(Range range) {
  uint32_t bits = 0;
  for (int64_t i = range.start; i < range.end; i += range.step) bits |= UINT32_C(1) << i;
  return bits;
}

Test(window, contains_exactly_its_own_indices) {
  for (int trial = 0; trial < TRIALS; trial++) {
    const Window parent = {1, {random_range()}}, part = {1, {random_range()}};
    cr_assert_eq(window_count(&part), __builtin_popcount(members(part.axes[0])));
    cr_assert_eq(window_contains(&parent, &part),
                 (members(part.axes[0]) & ~members(parent.axes[0])) == 0);
  }
}

Test(window, splits_into_even_parts_that_cover_it) {
  for (int trial = 0; trial < TRIALS; trial++) {
    const Range whole = random_range();
    const int64_t parts = 1 + random_below(6);
    uint32_t covered = 0;
    for (int64_t i = 0; i < parts; i++) {
      const Range part = range_split(whole, i, parts);
      cr_assert_eq(covered & members(part), 0);
      cr_assert_leq(range_count(part), divide_up(range_count(whole), parts));
      covered |= members(part);
    }
    cr_assert_eq(covered, members(whole));
  }
}

static int64_t offset_of_element(const Shape *shape, const int64_t *strides, int64_t element) {
  int64_t offset = 0;
  for (int axis = shape->rank - 1; axis >= 0; element /= shape->dims[axis--])
    offset += element % shape->dims[axis] * strides[axis];
  return offset;
}

static void random_layout(Shape *shape, int64_t *strides, int64_t size) {
  shape->rank = (int)random_below(5);
  for (int axis = 0; axis < shape->rank; axis++) shape->dims[axis] = 1 + random_below(4);
  strides_in_c_order(shape, size, strides);
  for (int axis = 0; axis < shape->rank; axis++)
    if (random_below(3) == 0) strides[axis] = random_below(41) - 20;
}

Test(window, a_collapsed_walk_meets_every_element_in_order) {
  for (int trial = 0; trial < TRIALS; trial++) {
    Shape shape;
    int64_t strides[MAX_RANK] = {}, walked[MAX_RANK], offset = 0, index[MAX_RANK] = {}, element = 0;
    random_layout(&shape, strides, 4);
    Walk walk = {shape.rank, 1, NO_AXIS, .offsets = &offset,
                 memcpy(walked, strides, sizeof walked)};
    memcpy(walk.counts, shape.dims, sizeof walk.counts);
    walk_collapse(&walk);
    const int rows = walk.rank - 2, cols = walk.rank - 1;
    if (strides_are_c_order(&shape, 4, strides))
      cr_assert_eq(walk.counts[cols], shape_count(&shape));
    do
      for (int64_t i = 0; i < walk.counts[rows] * walk.counts[cols]; i++)
        cr_assert_eq(offset + i / walk.counts[cols] * walked[rows] +
                         i % walk.counts[cols] * walked[cols],
                     offset_of_element(&shape, strides, element++));
    while (walk_next_slice(&walk, index));
    cr_assert_eq(element, shape_count(&shape));
  }
}

Test(window, views_overlap_exactly_when_they_share_a_byte) {
  enum { ROOM = 2048 };
  for (int trial = 0; trial < TRIALS; trial++) {
    char owners[ROOM] = {};
    Shape shapes[2];
    int64_t strides[2][MAX_RANK];
    View views[2];
    for (int i = 0; i < 2; i++) {
      const int size = 1 << random_below(2);
      char *data = owners + ROOM / 2 + random_below(24);
      random_layout(&shapes[i], strides[i], size);
      views[i] = view_make(data, size, shapes[i].rank, shapes[i].dims, strides[i]);
      for (int64_t byte = 0; byte < shape_count(&shapes[i]) * size; byte++)
        data[offset_of_element(&shapes[i], strides[i], byte / size) + byte % size] |=
            (char)(1 << i);
    }
    cr_assert_eq(views_overlap(&views[0], &views[1]), memchr(owners, 3, ROOM) != nullptr);
  }
}
