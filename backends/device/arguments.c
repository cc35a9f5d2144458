#include "backends/device/arguments.h"

static void describe_access(const Form *form, const Cargo *cargo, int number, int64_t *words) {
  *words++ = cargo->walk.offsets[number];
  for (int level = first_level(form, cargo); level < cargo->walk.rank; level++)
    *words++ = level < 0 ? 0 : walk_strides(&cargo->walk, level)[number];
  if (form_folds(form)) *words++ = cargo->fold_strides[number];
  if (access_is_indexed(form->stage, number)) *words = cargo->indexed_strides[number];
}

void arguments_describe(const Form *form, const Cargo *cargo, int64_t *words) {
  words[WORD_CONTROL] = cargo->control;
  for (int axis = 0, level = first_level(form, cargo); axis < form->rank; axis++, level++)
    words[axis_word(axis, AXIS_EXTENT)] = level < 0 ? 1 : cargo->walk.counts[level];
  if (form_folds(form)) words[axis_word(form->rank, AXIS_EXTENT)] = cargo->fold_extent;
  for (int i = 0; i < form->stage->access_count; i++)
    if (form->access_words[i] != UNUSED)
      describe_access(form, cargo, i, words + form->access_words[i]);
}

int64_t slice_elements(const Form *form, const int64_t *words) {
  int64_t count = 1;
  for (int axis = 0; axis < form->axes; axis++) count *= extent_of(words, axis);
  return count;
}

/* ---- Whether a slice suits the quick body ---------------------------------------------------- */

/* What is left at the end of a map's only axis, or of a chunk, goes to the general body. */
bool batches_stay_in_row(const Form *form, const Body *body, const int64_t *words) {
  const int64_t extent = extent_of(words, body->axis), chunk = form->stage->fold_chunk;
  if (body->axis == form->rank) return extent <= chunk || chunk % body->batch == 0;
  return form->axes == 1 || extent % body->batch == 0;
}

static bool is_flat(const Form *form, const int64_t *words, int access) {
  int64_t dense = form->stage->accesses[access].size;
  for (int axis = form->rank; axis--; dense *= extent_of(words, axis))
    if (extent_of(words, axis) > 1 && words[stride_word(form, access, axis)] != dense) return false;
  return true;
}

static bool batch_is_dense(const Body *body, Pattern pattern) {
  return pattern.flat || (body->in_row && pattern.dense >> body->axis & 1);
}

/* A batch's last word may reach past it. That stays within the operand for all but the last
 * elements of a chunk, or of a map whose addresses only rise. Those are left to the general body.
 */
static bool can_skew(const Form *form, const Body *body, const int64_t *words, int number,
                     Pattern pattern) {
  const Access *access = &form->stage->accesses[number];
  if (number >= form->stage->load_count || dtype_size(access->array->scalar) > 1 ||
      body->tile.axis != NO_AXIS || body->batch % SKEWED_WORD || !batch_is_dense(body, pattern))
    return false;
  if (form_folds(form)) return body->axis == form->rank;
  for (int axis = 0; axis < body->axis && !pattern.flat; axis++)
    if (words[stride_word(form, number, axis)] < SKEWED_WORD) return false;
  return true;
}

static int width_of(const Form *form, const Body *body, const int64_t *words, int number,
                    Pattern pattern) {
  const Access *access = &form->stage->accesses[number];
  const bool batched = body->batch > 1;
  if (batched && !batch_is_dense(body, pattern)) return 0;
  int64_t places = WIDEST_ACCESS | (int64_t)body->batch * access->size;
  places |= words[form->access_words[number]];
  for (int axis = 0; axis < form->axes && !pattern.flat; axis++)
    if (!batched || axis != body->axis) places |= words[stride_word(form, number, axis)];
  const int width = (int)(places & -places);
  return width > dtype_size(access->array->scalar) ? width : 0;
}

Pattern pattern_of(const Form *form, const Body *body, const int64_t *words, int number) {
  const Access *access = &form->stage->accesses[number];
  const bool moves = moves_records(form, number);
  Pattern pattern = {};
  for (int axis = 0; axis < form->axes; axis++) {
    const int64_t stride = words[stride_word(form, number, axis)];
    pattern.still |= (uint64_t)(stride == 0) << axis;
    pattern.dense |= (uint64_t)(moves && stride == access->size) << axis;
  }
  if (!moves) return pattern;
  pattern.flat = !form_folds(form) && body->tile.axis == NO_AXIS && is_flat(form, words, number);
  pattern.width = width_of(form, body, words, number, pattern);
  pattern.may_skew = can_skew(form, body, words, number, pattern);
  return pattern;
}

/* Sets WORD_SKEWED too. */
static bool suits_quick_body(const Form *form, int64_t *words) {
  const Body *body = &form->quick;
  words[WORD_SKEWED] = false;
  if (!body->batch || (body->in_row && !batches_stay_in_row(form, body, words))) return false;
  for (int i = 0; i < form->stage->access_count; i++) {
    if (form->access_words[i] == UNUSED) continue;
    const Pattern assumed = body->patterns[i], found = pattern_of(form, body, words, i);
    const bool strides_hold =
        assumed.flat ? found.flat
                     : !(assumed.still & ~found.still) && !(assumed.dense & ~found.dense);
    const bool unaligned = found.width < assumed.width;
    if (!strides_hold || (unaligned && !(assumed.may_skew && found.may_skew))) return false;
    words[WORD_SKEWED] |= unaligned;
  }
  return true;
}

/* ---- Groups ---------------------------------------------------------------------------------- */

/* The low half is a multiplier and the high half a shift. They divide any number below 2^31. */
static int64_t divider_for(int64_t divisor) {
  const int shift = bit_length((uint64_t)divisor - 1);
  return (int64_t)shift << 32 | divide_up(INT64_C(1) << (31 + shift), divisor);
}

/* Takes `size` elements in a step along `axis`, `height` along `crossing`, and one along the
 * others. Gives the steps in all. */
static int64_t set_steps(const Form *form, int64_t *words, int axis, int size, int crossing,
                         int height) {
  int64_t all = 1;
  for (int i = 0; i < form->rank; i++) {
    const int64_t steps = divide_up(extent_of(words, i), i == axis       ? size
                                                         : i == crossing ? height
                                                                         : 1);
    words[axis_word(i, AXIS_STEPS)] = steps;
    words[axis_word(i, AXIS_DIVIDER)] = divider_for(steps);
    all *= steps;
  }
  return all;
}

static int64_t set_unit_steps(const Form *form, int64_t *words) {
  return words[WORD_COUNT] = set_steps(form, words, NO_AXIS, 1, NO_AXIS, 1);
}

static int64_t share_out_map(const Form *form, int64_t *words, bool quick) {
  const Body *body = &form->quick;
  if (quick && body->tile.axis != NO_AXIS)
    return words[WORD_QUICK] = set_steps(form, words, body->axis, tile_width(body), body->tile.axis,
                                         tile_height(form, body));
  const int64_t count = set_unit_steps(form, words), share = quick_elements(form);
  const int64_t spared = words[WORD_SKEWED] ? SKEWED_WORD : 0;
  const int64_t quick_groups = words[WORD_QUICK] = quick ? (count - spared) / share : 0;
  return quick_groups +
         divide_up(count - quick_groups * share, body_elements(form, &form->general));
}

static int64_t share_out_fold(const Form *form, int64_t *words, bool quick) {
  const Body *body = quick ? &form->quick : &form->general;
  const int64_t chunk = words[WORD_PIECE] = form->stage->fold_chunk;
  words[WORD_COUNT] = set_steps(form, words, body->axis, body->batch, NO_AXIS, 1) *
                      divide_up(extent_of(words, form->rank), chunk) * form->sharers;
  const int64_t groups = divide_up(words[WORD_COUNT], form->group_size);
  words[WORD_QUICK] = quick ? groups : 0;
  return groups;
}

static int64_t share_out_extract(const Form *form, int64_t *words) {
  const int64_t count = set_unit_steps(form, words), teams = form->group_size / form->team_size;
  words[WORD_PIECE] = round_up(divide_up(count, MOST_EXTRACTING_GROUPS * teams),
                               (int64_t)form->team_size * form->general.spread);
  return divide_up(count, words[WORD_PIECE] * teams);
}

int64_t arguments_share_out(const Form *form, int64_t *words) {
  if (stage_extracts(form->stage)) return share_out_extract(form, words);
  const bool quick = suits_quick_body(form, words);
  return form_folds(form) ? share_out_fold(form, words, quick) : share_out_map(form, words, quick);
}
