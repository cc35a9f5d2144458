/* How the elements of a value lie along one axis of a raster, and what each op makes of that. */
#pragma once

#include "core/grid.h"
#include "ops/program.h"

constexpr double TRACK_TOLERANCE = 1e-3; /* of a pixel */

/* In pixels. */
typedef struct Track {
  double low, high;       /* the stretch that the first element stands for */
  double steps[MAX_RANK]; /* by the value's axes, counted from the last, as they broadcast */
} Track;

static inline int from_last(const Shape *shape, int axis) {
  return shape->rank - 1 - axis;
}

static inline int64_t size_from_last(const Shape *shape, int back) {
  return back < shape->rank ? shape->dims[from_last(shape, back)] : 1;
}

void track_shift(Track *track, double distance);
bool track_contains(const Track *track, const Track *other);
/* How many axes move along it. */
int track_step_count(const Track *track);

typedef enum Meeting { MEETING_APART, MEETING_SHIFTED, MEETING_TOGETHER } Meeting;

/* Makes `track` that of both, and says how well they agree. */
Meeting track_meet(Track *track, const Track *other, const Shape *shape);

/* Fills in the steps of `track`, which starts with the old stretch; false if there are none. */
typedef bool TrackMover(const Value *value, const Shape *from, const Track *old, Track *track);

TrackMover track_through_view, track_through_fold, track_through_reshape;

/* Lays the output's axis `back` along a track, which no other axis may move along. */
bool track_follow(const Track *track, int axis, const Shape *shape, int back, Affine *map);
