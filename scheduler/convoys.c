#include "scheduler/convoys.h"

#include "scheduler/estimate.h"

enum {
  MOST_PASSES = 16,
  TASKS_PER_THREAD = 4, /* where a task is a single point, and so cannot be evened out */
  SHORTEST_RUN = 2048   /* elements: memory is slow to walk in less */
};

/* Its points lie along the common axes, and no pass needs what another has done at another point.
 */
typedef struct Convoy {
  Pass *passes;
  int count, threads;
  int rank;                        /* of the common axes, outermost first */
  int axes[MOST_PASSES][MAX_RANK]; /* each pass's own number for them */
  int64_t sizes[MAX_RANK];         /* of a task */
} Convoy;

static bool is_same_array(const Array *a, const Array *b) {
  return a && b && a->role == b->role &&
         (a->role == ARRAY_CONSTANT ? a == b : a->index == b->index && a->is_mask == b->is_mask);
}

/* ---- Common axes ----------------------------------------------------------------------------- */

/* The axis of the space whose index is that on an axis of the array, or NO_AXIS. */
static int axis_behind(const Stage *stage, const Access *access, int array_axis) {
  const int64_t *row = map_row(access->map, array_axis);
  if (row[0] || array_axis == access->gather_axis ||
      (array_axis == access->map->rank - 1 && access->run > 1))
    return NO_AXIS;
  int found = NO_AXIS;
  for (int axis = 0; axis < stage->space.rank; axis++) {
    if (!row[1 + axis] || stage->space.dims[axis] == 1) continue;
    if (found != NO_AXIS || row[1 + axis] != 1 || axis == stage->fold_axis) return NO_AXIS;
    found = axis;
  }
  return found;
}

/* The reader's axis along which it loads just what the writer stores along its own, or NO_AXIS. */
static int axis_in_step(const Stage *writer, const Access *store, int axis, const Stage *reader,
                        const Access *load) {
  for (int k = 0; shape_equal(store->array->shape, load->array->shape) && k < store->map->rank;
       k++) {
    const int own = axis_behind(writer, store, k) == axis ? axis_behind(reader, load, k) : NO_AXIS;
    if (own != NO_AXIS && reader->space.dims[own] == writer->space.dims[axis]) return own;
  }
  return NO_AXIS;
}

/* The stage's number for a common axis, if it loads from the convoy and all those loads agree. */
static int find_common_axis(const Convoy *convoy, int common, const Stage *stage) {
  int found = NO_AXIS;
  for (int member = 0; member < convoy->count; member++) {
    const Stage *writer = convoy->passes[member].stage;
    for (int i = writer->load_count; i < writer->access_count; i++)
      for (const Access *load = stage->accesses; load < stage->accesses + stage->load_count;
           load++) {
        if (!is_same_array(writer->accesses[i].array, load->array)) continue;
        const int axis =
            axis_in_step(writer, &writer->accesses[i], convoy->axes[member][common], stage, load);
        if (axis == NO_AXIS || (found != NO_AXIS && axis != found)) return NO_AXIS;
        found = axis;
      }
  }
  return found;
}

static int common_number(const Convoy *convoy, int member, int axis) {
  for (int common = 0; common < convoy->rank; common++)
    if (convoy->axes[member][common] == axis) return common;
  return NO_AXIS;
}

static Convoy convoy_of_one(Pass *pass) {
  Convoy convoy = {pass, 1};
  for (int level = 0; level < pass->stage->space.rank; level++) {
    const int axis = pass->tiling.order[level];
    if (axis != pass->stage->fold_axis && pass->stage->space.dims[axis] > 1)
      convoy.axes[0][convoy.rank++] = axis;
  }
  return convoy;
}

/* With the next pass, and without the axes that it does not share. */
static Convoy lengthened(const Convoy *convoy) {
  Convoy longer = {convoy->passes, convoy->count + 1};
  for (int common = 0; common < convoy->rank; common++) {
    const int axis = find_common_axis(convoy, common, convoy->passes[convoy->count].stage);
    if (axis == NO_AXIS || common_number(&longer, convoy->count, axis) != NO_AXIS) continue;
    for (int member = 0; member < convoy->count; member++)
      longer.axes[member][longer.rank] = convoy->axes[member][common];
    longer.axes[convoy->count][longer.rank++] = axis;
  }
  return longer;
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

static int64_t extent_of(const Convoy *convoy, int common) {
  return convoy->passes->stage->space.dims[convoy->axes[0][common]];
}

/* A task of a pass, if it has these sizes on the common axes. */
static Shape task_of(const Convoy *convoy, int member, const int64_t *sizes) {
  Shape task = convoy->passes[member].stage->space;
  for (int common = 0; common < convoy->rank; common++)
    task.dims[convoy->axes[member][common]] = sizes ? sizes[common] : 1;
  return task;
}

/* An element counts as a byte at least, which bounds the time of a task too. */
static int64_t bytes_at_a_point(const Convoy *convoy, int member) {
  const Pass *pass = &convoy->passes[member];
  Stage point = *pass->stage;
  point.space = task_of(convoy, member, nullptr);
  int64_t bytes = 0;
  for (int i = 0; i < point.access_count; i++)
    bytes += access_stores(&point, i, STORE_FOLD)
                 ? shape_count(&point.space) / point.fold_chunk * pass->tiling.fold_lanes *
                       point.accesses[i].size
                 : access_footprint(&point, &point.accesses[i]);
  return max64(bytes, shape_count(&point.space));
}

static bool has_buffers(const Stage *stage) {
  for (int i = 0; i < stage->access_count; i++)
    if (access_is_buffered(stage, i)) return true;
  return false;
}

/* No more than the first pass would take by itself, and few enough for the others to find their
 * operands in the L2 cache. Files need longer runs than that. */
static int64_t most_points(const Convoy *convoy, const Machine *machine, int64_t buffer_bytes) {
  int64_t points = 1;
  for (int common = 0; common < convoy->rank; common++)
    points *= convoy->passes->tiling.task.dims[convoy->axes[0][common]];
  for (int member = !has_buffers(convoy->passes->stage); member < convoy->count; member++) {
    const int64_t room = has_buffers(convoy->passes[member].stage)
                             ? min64(buffer_bytes, 4 * machine->cache_bytes[1])
                             : machine->cache_bytes[1];
    points = min64(points, room / max64(bytes_at_a_point(convoy, member), 1));
  }
  return points;
}

/* Fills a task from the innermost axis, in equal parts that the threads share evenly. */
static int64_t choose_sizes(Convoy *convoy, int64_t points) {
  int64_t tasks = 1, all = 1;
  for (int common = 0; common < convoy->rank; common++) all *= extent_of(convoy, common);
  points = min64(points, divide_up(all, convoy->threads));
  for (int common = convoy->rank - 1; common >= 0; common--) {
    const int64_t extent = extent_of(convoy, common);
    int64_t parts = divide_up(extent, max64(points, 1));
    all /= extent;
    if (parts > 1 && all % convoy->threads) parts = round_up(parts, convoy->threads);
    convoy->sizes[common] = divide_up(extent, parts);
    points = parts > 1 ? 1 : points / extent;
    tasks *= divide_up(extent, convoy->sizes[common]);
  }
  return tasks;
}

/* A task is one run if a file is involved, and otherwise that or long ones. */
static bool has_long_runs(const Convoy *convoy, int member) {
  const Pass *pass = &convoy->passes[member];
  const Shape task = task_of(convoy, member, convoy->sizes);
  int64_t run = 1;
  for (int level = task.rank - 1; level >= 0; level--) {
    const int axis = pass->tiling.order[level];
    run *= task.dims[axis];
    if (task.dims[axis] < pass->stage->space.dims[axis]) break;
  }
  return run == shape_count(&task) || (run >= SHORTEST_RUN && !has_buffers(pass->stage));
}

static bool first_takes_other_axes_whole(const Convoy *convoy) {
  for (int axis = 0; axis < convoy->passes->stage->space.rank; axis++)
    if (convoy->passes->tiling.grid[axis] > 1 && common_number(convoy, 0, axis) == NO_AXIS)
      return false;
  return true;
}

static bool cut_into_tasks(Convoy *convoy, const Machine *machine, int threads,
                           int64_t buffer_bytes) {
  double nanoseconds = 0;
  for (int member = 0; member < convoy->count; member++)
    nanoseconds += convoy->passes[member].nanoseconds;
  convoy->threads = estimate_threads(nanoseconds, threads);
  const int64_t points = most_points(convoy, machine, buffer_bytes);
  if (!points || !first_takes_other_axes_whole(convoy)) return false;
  const int64_t tasks = choose_sizes(convoy, points);
  bool suits =
      tasks > 1 && (tasks % convoy->threads == 0 || tasks >= TASKS_PER_THREAD * convoy->threads);
  for (int member = 0; member < convoy->count; member++) suits &= has_long_runs(convoy, member);
  return suits;
}

/* ---- The whole ------------------------------------------------------------------------------- */

/* Tiles, transposes and streamed tables need windows of their own shape. A store in place waits for
 * all earlier passes, and a decisive fold leaves tasks out. */
static bool could_join(const Pass *pass) {
  const Stage *stage = pass->stage;
  for (int i = 0; i < stage->store_count; i++)
    if (stage->stores[i].in_place || stage->stores[i].decisive) return false;
  for (int i = 0; i < stage->load_count; i++)
    if (access_is_buffered(stage, i) && stage->accesses[i].gather_axis != NO_AXIS) return false;
  return !pass->tiling.conflicting && !stage_extracts(stage) &&
         estimate_coding_nanoseconds(stage) == 0 &&
         (stage->fold_axis == NO_AXIS || pass->tiling.grid[stage->fold_axis] == 1);
}

static void impose(const Convoy *convoy, int end) {
  for (int member = 0; member < convoy->count; member++) {
    Pass *pass = &convoy->passes[member];
    const Shape task = task_of(convoy, member, convoy->sizes);
    tiling_impose(&pass->tiling, pass->stage, &task, convoy->axes[member], convoy->rank);
    pass->threads = convoy->threads;
    pass->convoy_end = end;
  }
}

void convoys_form(Schedule *schedule, const Machine *machine, int threads, int64_t buffer_bytes) {

  for (int first = 0; first < schedule->pass_count; first = schedule->passes[first].convoy_end) {
    Pass *pass = &schedule->passes[first];
    if (pass->stage->fold_axis == NO_AXIS || !could_join(pass)) continue;
    Convoy convoy = convoy_of_one(pass);
    while (convoy.count < min64(MOST_PASSES, schedule->pass_count - first) &&
           could_join(pass + convoy.count)) {
      Convoy longer = lengthened(&convoy);
      if (!cut_into_tasks(&longer, machine, threads, buffer_bytes)) break;
      convoy = longer;
    }
    if (convoy.count > 1) impose(&convoy, first + convoy.count);
  }
}

bool convoy_shares(const Schedule *schedule, const Pass *pass, int access) {
  const Array *array = pass->stage->accesses[access].array;
  const bool is_load = access < pass->stage->load_count;
  for (const Pass *other = schedule->passes + pass->convoy_end - 1;
       other >= schedule->passes && other->convoy_end == pass->convoy_end; other--)
    for (int i = 0; (is_load ? other < pass : other > pass) && i < other->stage->access_count; i++)
      if (is_same_array(other->stage->accesses[i].array, array)) return true;
  return false;
}

void convoys_close_up(Schedule *schedule) {
  for (int first = 0; first < schedule->pass_count; first = schedule->passes[first].convoy_end) {
    Pass *leader = &schedule->passes[first];
    for (Pass *pass = leader + 1; pass < schedule->passes + leader->convoy_end; pass++) {
      leader->after = first;
      leader->nanoseconds += pass->nanoseconds;
      pass->after = 0, pass->nanoseconds = 0, pass->share.end = 0;
    }
  }
}
