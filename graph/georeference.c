/* One pass over the values, in order. Each learns which pixels of an input raster its elements
 * stand for. An output's pixels are then centred on those: a step or a block mean makes them
 * larger, and a stencil moves them to its middle. */
#include "graph/georeference.h"

#include <math.h>

#include "graph/track.h"

/* A value that has nothing to do with any grid has no place: null. */
typedef struct Place {
  int input; /* whose grid the tracks follow */
  Track tracks[GRID_AXES];
} Place;

/* The place of a value whose elements each come from several. */
static const Place scattered;

typedef struct Pass {
  const Program *program;
  const Graph *graph;
  const Grid *const *grids; /* by input */
  const Place **inputs;     /* likewise */
  const Place **places;     /* by value */
  const Value *value;       /* that is being placed */
} Pass;

static bool is_placed(const Place *place) {
  return place && place != &scattered;
}

static const Place *keep(const Pass *pass, const Place *place) {
  return arena_copy(pass->program->arena, place, sizeof *place);
}

static bool moves(const Place *place) {
  return track_step_count(&place->tracks[GRID_X]) || track_step_count(&place->tracks[GRID_Y]);
}

/* ---- Values that meet ------------------------------------------------------------------------ */

/* Restates a place on the grid of another input, if their axes are parallel. */
static bool move_to_grid(const Pass *pass, Place *place, int input) {
  Affine map;
  if (!grid_relate(pass->grids[place->input], pass->grids[input], &map)) return false;
  for (int axis = 0; axis < GRID_AXES; axis++) {
    Track *track = &place->tracks[axis];
    const double scale = map.steps[axis][axis];
    if (fabs(map.steps[axis][!axis]) > 1e-9) return false;
    const double ends[] = {track->low * scale, track->high * scale};
    track->low = map.origin[axis] + fmin(ends[0], ends[1]);
    track->high = map.origin[axis] + fmax(ends[0], ends[1]);
    for (int back = 0; back < MAX_RANK; back++) track->steps[back] *= scale;
  }
  place->input = input;
  return true;
}

/* Makes `place` that of both, and says how well they agree. */
static Meeting meet(const Pass *pass, Place *place, const Place *with) {
  Place other = *with;
  if (other.input != place->input) {
    const bool ignored = !moves(place) || !moves(&other); /* a statistic of another scene */
    if (!moves(place)) *place = other;
    if (ignored) return MEETING_TOGETHER;
    if (!move_to_grid(pass, &other, place->input)) return MEETING_APART;
    if (!*pass->grids[place->input]->crs && *pass->grids[with->input]->crs) {
      move_to_grid(pass, place, with->input);
      other = *with;
    }
  }
  const Shape *shape = pass->value->shape;
  const Meeting across = track_meet(&place->tracks[GRID_X], &other.tracks[GRID_X], shape);
  const Meeting down = track_meet(&place->tracks[GRID_Y], &other.tracks[GRID_Y], shape);
  return across < down ? across : down;
}

static const char *describe_grid(const Pass *pass, int input) {
  const Grid *grid = pass->grids[input];
  const Affine *map = &grid->transform;
  const char *name = pass->graph->elements[GRAPHRUN_INPUT][input]->text.name;
  if (grid->point_count)
    return arena_printf(pass->program->arena, "'%s' has %d control points", name,
                        grid->point_count);
  return arena_printf(pass->program->arena,
                      "'%s' starts at (%.12g, %.12g) with pixels of (%.9g, %.9g)", name,
                      map->origin[GRID_X], map->origin[GRID_Y], map->steps[GRID_X][GRID_X],
                      map->steps[GRID_Y][GRID_Y]);
}

[[noreturn]] static void refuse_grids(const Pass *pass, int a, int b) {
  Arena *arena = pass->program->arena;
  error_format(
      arena->error, GRAPHRUN_ERROR_GRAPH,
      "it combines rasters on different grids: %s, and %s%s; resample one onto the other's "
      "grid, as gdalwarp does",
      describe_grid(pass, a), describe_grid(pass, b),
      grid_same_crs(pass->grids[a], pass->grids[b]) ? "" : ", in another coordinate system");
  if (pass->value->node) graph_blame(pass->graph, pass->value->node, arena->error);
  arena_escape(arena);
}

/* To a place that it has met. Most values then share their operand's. */
static bool adds_nothing(const Place *both, const Place *place) {
  for (int axis = 0; axis < GRID_AXES; axis++)
    if (!track_contains(&place->tracks[axis], &both->tracks[axis]) ||
        track_step_count(&place->tracks[axis]) != track_step_count(&both->tracks[axis]))
      return false;
  return both->input == place->input;
}

/* Parts of one raster may meet as the user likes. With `overlaid`, two rasters must agree. */
static const Place *combine(const Pass *pass, const Place *a, const Place *b, Meeting least,
                            bool overlaid) {
  if (a == b || !b) return a;
  if (!a) return b;
  if (a == &scattered || b == &scattered) return &scattered;
  Place both = *a;
  const Meeting meeting = meet(pass, &both, b);
  const bool foreign = a->input != b->input;
  if (foreign && overlaid && meeting != MEETING_TOGETHER) refuse_grids(pass, a->input, b->input);
  if (meeting < least) return &scattered;
  return adds_nothing(&both, a) ? a : keep(pass, &both);
}

static const Place *place_elementwise(const Pass *pass) {
  const Place *place = nullptr;
  const ValueId *operands;
  for (int i = 0, count = value_sources(pass->value, &operands); i < count; i++) {
    const Place *next = pass->places[operands[i]];
    const bool broadcasts =
        shape_count(value_of(pass->program, operands[i])->shape) < shape_count(pass->value->shape);
    if (next != &scattered || !broadcasts)
      place = combine(pass, place, next, MEETING_SHIFTED, true);
  }
  return place;
}

/* Bands must lie on each other, and the pieces of a mosaic side by side. */
static const Place *place_join(const Pass *pass) {
  const Join *join = pass->value->detail;
  const int back = from_last(pass->value->shape, join->axis);
  const Place *place = nullptr;
  int64_t start = 0;
  bool stacked = true;
  for (int i = 0; i < join->count; start += join->shapes[i++]->dims[join->axis]) {
    const Place *piece = pass->places[join->pieces[i]];
    if (is_placed(piece)) {
      Place extended = *piece;
      for (Track *track = extended.tracks; track < extended.tracks + GRID_AXES; track++) {
        stacked &= track->steps[back] == 0 && track_step_count(track) > 0;
        track_shift(track, -track->steps[back] * (double)start);
      }
      piece = keep(pass, &extended);
    }
    place = combine(pass, place, piece, MEETING_TOGETHER, stacked);
  }
  return place;
}

/* ---- Values that move ------------------------------------------------------------------------ */

static const Place *place_moved(const Pass *pass, TrackMover *move) {
  const ValueId operand = pass->value->operands[0];
  const Place *old = pass->places[operand];
  if (!is_placed(old)) return old;
  Place place = {old->input};
  for (int axis = 0; axis < GRID_AXES; axis++) {
    const Track *track = &old->tracks[axis];
    place.tracks[axis] = (Track){track->low, track->high};
    if (!move(pass->value, value_of(pass->program, operand)->shape, track, &place.tracks[axis]))
      return nullptr;
  }
  return keep(pass, &place);
}

/* ---- Inputs and outputs ---------------------------------------------------------------------- */

static bool same_grid(const Grid *a, const Grid *b) {
  Affine map;
  if (!grid_relate(a, b, &map) || !*a->crs != !*b->crs) return false;
  for (int axis = 0; axis < GRID_AXES; axis++)
    if (fabs(map.origin[axis]) > TRACK_TOLERANCE || fabs(map.steps[axis][axis] - 1) > 1e-9 ||
        fabs(map.steps[axis][!axis]) > 1e-9)
      return false;
  return true;
}

/* Inputs on one grid count as one raster. */
static int first_on_grid(const Pass *pass, int input) {
  for (int other = 0; other < pass->graph->counts[GRAPHRUN_INPUT]; other++)
    if (pass->inputs[other] && pass->inputs[other]->input == other &&
        same_grid(pass->grids[other], pass->grids[input]))
      return other;
  return input;
}

static const Place *place_input(const Pass *pass) {
  const int input = ((const Data *)pass->value->detail)->input;
  if (input < 0 || !pass->grids[input]) return nullptr;
  if (pass->inputs[input]) return pass->inputs[input];
  Place place = {first_on_grid(pass, input)};
  for (int axis = 0; axis < GRID_AXES; axis++) {
    place.tracks[axis].high = 1;
    place.tracks[axis].steps[axis] = size_from_last(pass->value->shape, axis) > 1;
  }
  return pass->inputs[input] = keep(pass, &place);
}

static const Place *place_value(const Pass *pass) {
  if (shape_count(pass->value->shape) == 0) return nullptr;
  switch (pass->value->kind) {
  case VALUE_INPUT: return place_input(pass);
  case VALUE_VIEW: return place_moved(pass, track_through_view);
  case VALUE_RESHAPE: return place_moved(pass, track_through_reshape);
  case VALUE_FOLD: return place_moved(pass, track_through_fold);
  case VALUE_JOIN: return place_join(pass);
  case VALUE_GATHER:
    return combine(pass, place_moved(pass, track_through_view),
                   pass->places[pass->value->operands[1]], MEETING_TOGETHER, true);
  default: return place_elementwise(pass);
  }
}

static const Grid *grid_at(const Pass *pass, const Place *place, const Shape *shape) {
  for (int transposed = 0; is_placed(place) && transposed < 2; transposed++) {
    Affine map = {};
    if (track_follow(&place->tracks[GRID_X], GRID_X, shape, GRID_X ^ transposed, &map) &&
        track_follow(&place->tracks[GRID_Y], GRID_Y, shape, GRID_Y ^ transposed, &map))
      return grid_derive(pass->program->arena, pass->grids[place->input], &map);
  }
  return nullptr;
}

/* A result that lowering has proved constant no longer says where it came from. It lies on the
 * inputs' grid if there is only one, and it has their rows and columns. */
static const Place *place_constant(const Pass *pass, const Shape *shape) {
  const Place *place = nullptr;
  for (ValueId id = 0; id < pass->program->value_count; id++) {
    const Value *value = value_of(pass->program, id);
    if (value->kind != VALUE_INPUT || !pass->places[id]) continue;
    for (int back = 0; back < GRID_AXES; back++)
      if (size_from_last(value->shape, back) != size_from_last(shape, back)) return nullptr;
    if (place && place->input != pass->places[id]->input) return nullptr;
    place = pass->places[id];
  }
  return place;
}

static const Grid *grid_of_result(Pass pass, const Result *result) {
  const Parts parts = result->tensor.parts;
  const Shape *shape = result->tensor.shape;
  if (result->mask || shape->rank < GRID_AXES) return nullptr;
  if (is_constant(pass.program, parts.re) && is_constant(pass.program, parts.im))
    return grid_at(&pass, place_constant(&pass, shape), shape);
  const Value whole = {.shape = shape, .operands = {parts.re, parts.im}, .node = result->output};
  pass.value = &whole;
  return grid_at(&pass, place_elementwise(&pass), shape);
}

const Grid **georeference(const Lowered *lowered, const Graph *graph, const Grid *const *inputs) {
  const Program *program = &lowered->program;
  Pass pass = {program, graph, inputs,
               ARENA_NEW(program->arena, const Place *, graph->counts[GRAPHRUN_INPUT]),
               ARENA_NEW(program->arena, const Place *, program->value_count)};
  for (ValueId id = 0; id < program->value_count; id++) {
    pass.value = value_of(program, id);
    pass.places[id] = place_value(&pass);
  }
  const Grid **outputs = ARENA_NEW(program->arena, const Grid *, graph->counts[GRAPHRUN_OUTPUT]);
  for (const Result *result = lowered->results; result < lowered->results + lowered->result_count;
       result++)
    outputs[result->output->index] = grid_of_result(pass, result);
  return outputs;
}
