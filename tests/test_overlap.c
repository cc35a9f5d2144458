/* The search for views that meet, against trying every pair. */
#include <stdlib.h>

#include "core/overlap.h"
#include "tests/support.h"

enum { MOST_VIEWS = 12 };

static bool count_visit(void *context, int written, int other) {
  ((int (*)[MOST_VIEWS])context)[written][other]++;
  return true;
}

Test(overlap, each_pair_that_meets_is_visited_once) {
  unsigned seed = 1;
  for (int round = 0; round < 2000; round++) {
    View views[MOST_VIEWS];
    int order[MOST_VIEWS], visits[MOST_VIEWS][MOST_VIEWS] = {{}};
    const int count = rand_r(&seed) % (MOST_VIEWS + 1), first_written = rand_r(&seed) % (count + 1);
    for (View *view = views; view < views + count; view++) {
      view->begin = (uintptr_t)rand_r(&seed) % 20;
      view->end = view->begin + (uintptr_t)rand_r(&seed) % 8;
    }
    cr_assert(views_visit_neighbours(views, first_written, count, order, count_visit, visits));
    int wrong = 0;
    for (const View *a = views; a < views + count; a++)
      for (const View *b = views; b < views + count; b++) {
        const bool meet =
            a->begin < b->end && b->begin < a->end && a->begin < a->end && b->begin < b->end;
        wrong += visits[a - views][b - views] != (meet && b < a && a >= views + first_written);
      }
    cr_assert_eq(wrong, 0, "in round %d", round);
  }
}
