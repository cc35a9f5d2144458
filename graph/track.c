#include "graph/track.h"

#include <math.h>

enum { WIDEST_STENCIL = 33 }; /* pixels; what is drawn from farther apart has no one place */

void track_shift(Track *track, double distance) {
  track->low += distance;
  track->high += distance;
}

static void cover(Track *track, double low, double high) {
  track->low = fmin(track->low, low);
  track->high = fmax(track->high, high);
}

bool track_contains(const Track *track, const Track *other) {
  return track->low <= other->low + TRACK_TOLERANCE && track->high >= other->high - TRACK_TOLERANCE;
}

static double centre(const Track *track) {
  return (track->low + track->high) / 2;
}

int track_step_count(const Track *track) {
  int count = 0;
  for (int back = 0; back < MAX_RANK; back++) count += track->steps[back] != 0;
  return count;
}

/* Whether `track` takes every step that `other` takes. */
static bool keeps_pace(const Track *track, const Track *other, const Shape *shape) {
  for (int back = 0; back < shape->rank; back++) {
    const double drift = fabs(track->steps[back] - other->steps[back]);
    if (other->steps[back] != 0 && drift * (double)size_from_last(shape, back) > TRACK_TOLERANCE)
      return false;
  }
  return true;
}

/* A track that stands still where the other moves, as a row's mean does, says nothing. */
Meeting track_meet(Track *track, const Track *other, const Shape *shape) {
  const int finer = track_step_count(other) - track_step_count(track);
  if (!(finer > 0 ? keeps_pace(other, track, shape) : keeps_pace(track, other, shape)))
    return MEETING_APART;
  if (finer > 0) *track = *other;
  if (finer != 0) return MEETING_TOGETHER;
  const bool nested =
      track_contains(track, other) || track_contains(other, track) || !track_step_count(track);
  if (!track_contains(track, other)) cover(track, other->low, other->high);
  return nested ? MEETING_TOGETHER : MEETING_SHIFTED;
}

bool track_through_view(const Value *view, const Shape *from, const Track *old, Track *track) {
  const ViewAxis *axes = view->detail;
  for (int axis = 0; axis < from->rank; axis++) {
    const double step = old->steps[from_last(from, axis)];
    if (view->kind == VALUE_GATHER && axis == (int)view->bits && step != 0) return false;
    track_shift(track, step * (double)axes[axis].start);
    if (axes[axis].step)
      track->steps[from_last(view->shape, (int)axes[axis].axis)] += step * (double)axes[axis].step;
  }
  return true;
}

/* All the chunks of an axis are folded together in the end. */
bool track_through_fold(const Value *fold, const Shape *from, const Track *old, Track *track) {
  const Folding *folding = fold->detail;
  const int back = from_last(folding->shape, folding->axis);
  const double reach = old->steps[back] * (double)(size_from_last(from, back) - 1);
  *track = *old;
  track->steps[back] = 0;
  cover(track, old->low + reach, old->high + reach);
  return true;
}

/* Puts an axis outside `count` elements that lie `step` apart, and makes the two one axis. If the
 * inner elements stand still, they are repeats, and share their pixel out among them. */
static bool merge_axis(Track *track, double *step, int64_t count, double outer) {
  if (count > 1 && *step != 0) return fabs(*step * (double)count - outer) < TRACK_TOLERANCE;
  *step = outer / (double)count;
  if (count == 1 || outer == 0) return true;
  const double middle = centre(track) + (*step - outer) / 2;
  track->low = middle - fabs(*step) / 2;
  track->high = middle + fabs(*step) / 2;
  return true;
}

/* Takes the shortest runs of old and new axes that hold as many elements, from the last axis on. */
bool track_through_reshape(const Value *reshape, const Shape *from, const Track *old,
                           Track *track) {
  const Shape *to = reshape->shape;
  for (int taken = 0, given = 0; taken < from->rank;) {
    const int first = given;
    int64_t merged = 1, split = 1;
    double step = 0;
    do {
      if (merged > split) {
        split *= size_from_last(to, given++);
        continue;
      }
      const int64_t size = size_from_last(from, taken);
      if (size > 1 && !merge_axis(track, &step, merged, old->steps[taken])) return false;
      merged *= size;
      taken++;
    } while (merged != split);
    for (int back = first; back < given; step *= (double)size_from_last(to, back++))
      track->steps[back] = size_from_last(to, back) > 1 ? step : 0;
  }
  return true;
}

bool track_follow(const Track *track, int axis, const Shape *shape, int back, Affine *map) {
  const double width = track->high - track->low;
  const bool single = size_from_last(shape, back) == 1;
  const double step = single ? width : track->steps[back];
  map->steps[back][axis] = step;
  map->origin[axis] = centre(track) - step / 2;
  return step != 0 && track_step_count(track) == !single &&
         width <= fmax(fabs(step), WIDEST_STENCIL) + TRACK_TOLERANCE;
}
