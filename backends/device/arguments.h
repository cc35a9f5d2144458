/* The words of one launch. */
#pragma once

#include "backends/device/cargo.h"
#include "backends/device/form.h"

/* The kernel takes the walk's innermost axes; this is the level of its first. */
static inline int first_level(const Form *form, const Cargo *cargo) {
  return cargo->walk.rank - form->rank;
}

/* Sets the extents, offsets and strides of the walk's current slice. */
void arguments_describe(const Form *form, const Cargo *cargo, int64_t *words);
/* Shares such a slice among the bodies, and gives the number of groups. */
int64_t arguments_share_out(const Form *form, int64_t *words);

/* Both are of a slice that is described. */
int64_t slice_elements(const Form *form, const int64_t *words);
/* The most that a body could take for granted. */
Pattern pattern_of(const Form *form, const Body *body, const int64_t *words, int number);
bool batches_stay_in_row(const Form *form, const Body *body, const int64_t *words);

static inline int64_t extent_of(const int64_t *words, int axis) {
  return words[axis_word(axis, AXIS_EXTENT)];
}
