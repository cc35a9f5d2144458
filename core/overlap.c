#include "core/overlap.h"

#include <stdlib.h>

#include "core/arithmetic.h"

View view_make(const void *data, int element_size, int rank, const int64_t *shape,
               const int64_t *strides) {
  View view = {data,
               rank,
               element_size,
               shape,
               strides,
               (uintptr_t)data,
               (uintptr_t)data + (size_t)element_size};
  for (int axis = 0; axis < rank; axis++) {
    if (shape[axis] == 0) return (View){data, rank, element_size, shape, strides};
    *(strides[axis] < 0 ? &view.begin : &view.end) +=
        (uintptr_t)((shape[axis] - 1) * strides[axis]);
  }
  return view;
}

/* A step that may be taken from 0 to `most` times. */
typedef struct Term {
  int64_t step, most;
} Term;

typedef struct Sum {
  Term terms[2 * MAX_RANK + 1]; /* largest step first */
  int count;
  int64_t patience;
} Sum;

static void add_term(Sum *sum, Term term) {
  if (term.step == 0 || term.most == 0) return;
  for (int i = 0; i < sum->count; i++)
    if (sum->terms[i].step == term.step) {
      sum->terms[i].most += term.most;
      return;
    }
  int at = sum->count++;
  for (; at > 0 && sum->terms[at - 1].step < term.step; at--) sum->terms[at] = sum->terms[at - 1];
  sum->terms[at] = term;
}

static void add_axes(Sum *sum, const View *view) {
  for (int axis = 0; axis < view->rank; axis++)
    add_term(sum, (Term){abs64(view->strides[axis]), view->shape[axis] - 1});
}

/* Whether the terms from `first` on can add up to `target`. */
static bool can_reach(Sum *sum, int first, int64_t target) {
  if (first == sum->count) return target == 0;
  const Term term = sum->terms[first];
  int64_t rest = 0;
  for (int i = first + 1; i < sum->count; i++) rest += sum->terms[i].step * sum->terms[i].most;
  for (int64_t n = min64(term.most, target / term.step); n >= 0 && target - n * term.step <= rest;
       n--)
    if (--sum->patience < 0 || can_reach(sum, first + 1, target - n * term.step)) return true;
  return false;
}

/* A byte counted up from a's first is one counted down from b's last. */
bool views_overlap(const View *a, const View *b) {
  enum { PATIENCE = 1 << 22 };
  if (a->begin >= b->end || b->begin >= a->end) return false;
  Sum sum = {.patience = PATIENCE};
  add_axes(&sum, a);
  add_axes(&sum, b);
  add_term(&sum, (Term){1, a->element_size + b->element_size - 2});
  return can_reach(&sum, 0, (int64_t)(b->end - 1 - a->begin));
}

bool view_overlaps_itself(const View *view) {
  int order[MAX_RANK];
  strides_order(view->rank, view->strides, order);
  int64_t span = view->element_size;
  for (int level = view->rank - 1; level >= 0 && view->begin != view->end; level--) {
    const int64_t size = view->shape[order[level]], stride = abs64(view->strides[order[level]]);
    if (size > 1 && stride < span) return true;
    span += (size - 1) * stride;
  }
  return false;
}

bool views_coincide(const View *a, const View *b) {
  if (a->data != b->data || a->element_size != b->element_size || a->rank != b->rank) return false;
  for (int axis = 0; axis < a->rank; axis++)
    if (a->shape[axis] != b->shape[axis] ||
        (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis]))
      return false;
  return true;
}

/* ---- Many views ------------------------------------------------------------------------------ */

static int compare_beginnings(const void *left, const void *right, void *views) {
  const int i = *(const int *)left, j = *(const int *)right;
  const uintptr_t a = ((const View *)views)[i].begin, b = ((const View *)views)[j].begin;
  return a != b ? (a > b) - (a < b) : i - j;
}

/* Numbers of views that are not empty, by where they begin. */
typedef struct Queue {
  int *next, *end;
} Queue;

static Queue line_up(const View *views, int first, int end, int *order) {
  Queue queue = {order + first, order + first};
  for (int i = first; i < end; i++)
    if (views[i].begin != views[i].end) *queue.end++ = i;
  qsort_r(queue.next, (size_t)(queue.end - queue.next), sizeof *order, compare_beginnings,
          (void *)views);
  return queue;
}

static bool visit_within(const View *views, int view, Queue later, NeighbourVisitor *visit,
                         void *context) {
  for (const int *at = later.next; at < later.end && views[*at].begin < views[view].end; at++)
    if (!visit(context, (int)max64(view, *at), (int)min64(view, *at))) return false;
  return true;
}

/* A sweep upwards, in which each view meets those that begin within it. */
bool views_visit_neighbours(const View *views, int first_written, int count, int *order,
                            NeighbourVisitor *visit, void *context) {
  Queue read = line_up(views, 0, first_written, order);
  Queue written = line_up(views, first_written, count, order);
  while (written.next < written.end) {
    const bool is_read =
        read.next < read.end && views[*read.next].begin <= views[*written.next].begin;
    const int view = is_read ? *read.next++ : *written.next++;
    if (!is_read && !visit_within(views, view, read, visit, context)) return false;
    if (!visit_within(views, view, written, visit, context)) return false;
  }
  return true;
}
