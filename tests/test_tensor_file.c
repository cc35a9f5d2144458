/* What holds for every format: choosing one, regions, and inputs that change. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/tensor_files.h"

TestSuite(tensor_file, .init = scratch_enter, .fini = scratch_leave);

static const SourceRequest input = {.path = "a.npy"};

Test(tensor_file, the_extension_picks_the_format) {
  save_tensor(&(SinkRequest){.path = "a.NPY", .dtype = GRAPHRUN_UINT8}, "x");
  cr_assert_eq(*(char *)read_all(open_source(&(SourceRequest){.path = "a.NPY"})), 'x');
  write_text("a.csv", "1");
  assert_contains(source_refusal(&(SourceRequest){.path = "a.csv"}), "a.csv: unknown file type");
  assert_contains(sink_refusal(&(SinkRequest){.path = "b", .dtype = GRAPHRUN_UINT8}), ".npy, .raw");
}

Test(tensor_file, an_input_is_a_regular_file) {
  assert_contains(source_refusal(&input), "a.npy: cannot open: No such file");
  assert_contains(source_refusal(&(SourceRequest){.path = "."}), "is a directory");
  cr_assert(mkfifo("a.npy", 0600) == 0);
  assert_contains(source_refusal(&input), "a.npy: is a pipe");
}

static Source *open_old_file(void) {
  write_npy("a.npy", "|u1", "(3,)", "old", 3);
  cr_assert(utimensat(AT_FDCWD, "a.npy", (struct timespec[]){{1}, {1}}, 0) == 0);
  Source *source = open_source(&input);
  cr_assert(source->methods->check_unchanged(source, &(Error){}));
  return source;
}

Test(tensor_file, rewriting_an_input_is_noticed) {
  Source *source = open_old_file();
  write_npy("a.npy", "|u1", "(3,)", "new", 3);
  Error error;
  cr_assert_not(source->methods->check_unchanged(source, &error));
  cr_assert_str_eq(error.message, "a.npy: changed during the run");
  source->methods->close(source);
}

Test(tensor_file, cutting_an_input_short_is_noticed) {
  Source *source = open_old_file();
  cr_assert(truncate("a.npy", 129) == 0);
  Error error;
  cr_assert_not(source->methods->read(source, &(Window){1, {{0, 3, 1}}}, (char[3]){}, &error));
  cr_assert_str_eq(error.message, "a.npy: was cut short during the run");
  source->methods->close(source);
}

Test(tensor_file, an_output_may_replace_an_input) {
  Source *source = open_old_file();
  save_tensor(&(SinkRequest){.path = "a.npy", .dtype = GRAPHRUN_UINT8, .shape = {1, {3}}}, "new");
  cr_assert(source->methods->check_unchanged(source, &(Error){}));
  cr_assert_arr_eq(read_all(source), "old", 3);
  cr_assert_arr_eq(read_npy("a.npy", "|u1", "(3,)", 3), "new", 3);
}

/* ---- Regions --------------------------------------------------------------------------------- */

static const Shape cube = {3, {6, 37, 1100}};

static uint8_t *random_bytes(int64_t size) {
  uint8_t *bytes = test_alloc((size_t)size);
  for (int64_t i = 0; i < size; i++) bytes[i] = (uint8_t)random();
  return bytes;
}

static Range random_range(int64_t size) {
  if (random() % 3 == 0) return (Range){0, size, 1 + random() % 2};
  const int64_t start = random() % size;
  return (Range){start, start + 1 + random() % (size - start), random() % 2 ? 1 : 1 + random() % 9};
}

/* `axes` is outermost first, both in the file and in the region. */
static bool region_matches(const uint8_t *region, const Window *window, const uint8_t *stored,
                           const int *axes, int size) {
  const Range a = window->axes[axes[0]], b = window->axes[axes[1]], c = window->axes[axes[2]];
  for (int64_t i = a.start; i < a.end; i += a.step)
    for (int64_t j = b.start; j < b.end; j += b.step)
      for (int64_t k = c.start; k < c.end; k += c.step, region += size) {
        const int64_t index = (i * cube.dims[axes[1]] + j) * cube.dims[axes[2]] + k;
        if (memcmp(region, stored + index * size, (size_t)size) != 0) return false;
      }
  return true;
}

static void check_random_regions(const char *descr, int size, bool fortran) {
  const int64_t bytes = shape_count(&cube) * size;
  uint8_t *stored = random_bytes(bytes), *region = test_alloc((size_t)bytes);
  const char *header = test_printf("{'descr': '%s', 'fortran_order': %s, 'shape': %s}", descr,
                                   fortran ? "True" : "False", shape_label(&cube).text);
  write_npy_header("a.npy", 1, header, stored, (size_t)bytes);
  Source *source = open_source(&input);
  for (int trial = 0; trial < 100; trial++) {
    Window window = {3};
    for (int axis = 0; axis < 3; axis++) window.axes[axis] = random_range(cube.dims[axis]);
    cr_assert(source->methods->read(source, &window, region, &(Error){}));
    cr_assert(region_matches(region, &window, stored, fortran ? (int[]){2, 1, 0} : (int[]){0, 1, 2},
                             size),
              "%s, trial %d", header, trial);
  }
  source->methods->close(source);
}

Test(tensor_file, any_region_is_read_in_stored_order) {
  static const char *const descrs[] = {"|u1", "<u2", "<u4", "<u8", "<c16"};
  for (int i = 0; i < COUNT_OF(descrs); i++) {
    check_random_regions(descrs[i], 1 << i, false);
    check_random_regions(descrs[i], 1 << i, true);
  }
}

Test(tensor_file, tiles_are_written_by_many_threads_in_any_order) {
  enum { ROWS = 90, COLUMNS = 70, PARTS = 4 };
  Sink *sink = create_sink(
      &(SinkRequest){.path = "a.npy", .dtype = GRAPHRUN_INT32, .shape = {2, {ROWS, COLUMNS}}});
  int failures = 0;
#pragma omp parallel for num_threads(4) reduction(+ : failures)
  for (int tile = PARTS * PARTS - 1; tile >= 0; tile--) {
    const Range rows = range_split((Range){0, ROWS, 1}, tile % PARTS, PARTS);
    const Range columns = range_split((Range){0, COLUMNS, 1}, tile / PARTS, PARTS);
    int32_t values[ROWS * COLUMNS], *next = values;
    for (int64_t i = rows.start; i < rows.end; i++)
      for (int64_t j = columns.start; j < columns.end; j++) *next++ = (int32_t)(i * COLUMNS + j);
    failures += !sink->methods->write(sink, &(Window){2, {rows, columns}}, values, &(Error){});
  }
  cr_assert(failures == 0 && sink->methods->finish(sink, 0, &(Error){}));
  commit_and_close(sink);
  const int32_t *values = read_npy("a.npy", "<i4", "(90, 70)", sizeof(int32_t[ROWS][COLUMNS]));
  for (int i = 0; i < ROWS * COLUMNS; i++) failures += values[i] != i;
  cr_assert_eq(failures, 0);
}

Test(tensor_file, offsets_go_past_32_bits) {
  const int64_t length = INT64_C(5) << 30;
  const Window last = {1, {{length - 1, length, 1}}};
  Sink *sink = create_sink(&(SinkRequest){
      .path = "a.npy", .dtype = GRAPHRUN_UINT8, .shape = {1, {length}}, .variable_length = true});
  cr_assert(sink->methods->write(sink, &last, "x", &(Error){})); /* the rest is a hole */
  cr_assert(sink->methods->finish(sink, length, &(Error){}));
  commit_and_close(sink);
  Source *source = open_source(&input);
  char value = 0;
  cr_assert(source->methods->read(source, &last, &value, &(Error){}));
  cr_assert_eq(value, 'x');
  source->methods->close(source);
}
