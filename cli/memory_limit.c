/* No one loop is fastest at every size, so the limit is the best of a few. */
#include "cli/memory_limit.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "cli/buffers.h"
#include "cli/timing.h"

typedef long long Lane __attribute__((vector_size(16)));
typedef struct Line {
  Lane lanes[CACHE_LINE_BYTES / sizeof(Lane)];
} Line;

enum { LANES = sizeof(Line) / sizeof(Lane), LINES_PER_TURN = 16, MOST_STREAMS = 4 };

static const double seconds_per_method = 0.05;

typedef struct Span {
  Line *lines;
  size_t count;
} Span;

typedef struct Move Move;
struct Move {
  void (*method)(const Move *move, Span source, Span target);
  size_t streams;
  Span source, target;
  int threads;
};

static Span part_of(Span span, size_t index, size_t parts) {
  const size_t start = span.count * index / parts, end = span.count * (index + 1) / parts;
  return (Span){span.lines + start, end - start};
}

/* The fastest way in cache: the C library's loops use the widest vectors. The source has no zeros,
 * so the search reads all of it. */
static void move_through_cache(const Move *, Span source, Span target) {
  const bool found = memchr(source.lines, 0, source.count * sizeof(Line)) != nullptr;
  memset(target.lines, !found, target.count * sizeof(Line));
}

static Lane load_line(const Line *line) {
  Lane any = {};
  for (size_t i = 0; i < LANES; i++) any |= line->lanes[i];
  return any;
}

static void stream_line(Line *line, Lane value) {
  for (size_t i = 0; i < LANES; i++)
#ifdef __SSE2__
    _mm_stream_si128((__m128i *)&line->lanes[i], (__m128i)value);
#else
    line->lanes[i] = value;
#endif
}

/* The fastest way beyond the cache: several streams of reads take short turns with stores that
 * bypass it. Each side moves at the pace that lets both end together. */
static void move_in_streams(const Move *move, Span source, Span target) {
  const size_t stream_length = source.count / move->streams;
  const size_t turns = (source.count + target.count) / LINES_PER_TURN + 1;
  Lane any = {1, 1};
  for (size_t turn = 0, read = 0, written = 0, reads_due = 0, writes_due = 0; turn < turns;
       turn++) {
    for (reads_due += stream_length; reads_due >= turns; reads_due -= turns, read++)
      for (size_t s = 0; s < move->streams; s++)
        any |= load_line(&source.lines[s * stream_length + read]);
    for (writes_due += target.count; writes_due >= turns; writes_due -= turns)
      stream_line(&target.lines[written++], any);
  }
  volatile Lane used = any;
  (void)used;
}

static void fill(const Move *, Span source, Span target) {
  /* Not with zeros, which some CPUs write twice as fast as data. */
  memset(source.lines, 1, source.count * sizeof(Line));
  memset(target.lines, 1, target.count * sizeof(Line));
}

static bool move_once(void *context) {
  const Move *move = context;
  if (move->threads == 1) {
    move->method(move, move->source, move->target);
    return true;
  }
#pragma omp parallel num_threads(move->threads)
  {
    const size_t me = (size_t)omp_get_thread_num(), team = (size_t)omp_get_num_threads();
    move->method(move, part_of(move->source, me, team), part_of(move->target, me, team));
  }
  return true;
}

static double time_move(Move *move) {
  double seconds;
  median_seconds(move_once, move, seconds_per_method, &seconds);
  return seconds;
}

static double fastest_move(Move *move) {
  move->method = move_through_cache;
  double fastest = time_move(move);
  move->method = move_in_streams;
  for (move->streams = 1; move->streams <= MOST_STREAMS; move->streams++)
    fastest = fmin(fastest, time_move(move));
  return fastest;
}

static Span allocate_span(size_t bytes) {
  const size_t count = (bytes + sizeof(Line) - 1) / sizeof(Line);
  return (Span){allocate_aligned(count * sizeof(Line)), count};
}

bool measure_memory_limit(const Traffic *traffic, double *seconds, Error *error) {
  Move move = {.method = fill,
               .source = allocate_span(traffic->read_bytes),
               .target = allocate_span(traffic->written_bytes),
               .threads = traffic->threads};
  const bool fits = move.source.lines && move.target.lines;
  if (fits) {
    move_once(&move); /* each thread touches its own pages first, which puts them near it */
    *seconds = fastest_move(&move);
  }
  free(move.source.lines);
  free(move.target.lines);
  return fits || fail_with(error, GRAPHRUN_ERROR_MEMORY, "not enough memory to measure the limit");
}
