#include "tests/tensor_files.h"

TestSuite(raw, .init = scratch_enter, .fini = scratch_leave);

static const char twelve[] = "abcdefghijkl";

static const SourceRequest *uint16s(const Shape *shape, int64_t offset) {
  static RawLayout layout;
  static const SourceRequest request = {.path = "a.dat", .raw = &layout, .map = true};
  write_text(request.path, twelve);
  layout = (RawLayout){GRAPHRUN_UINT16, *shape, offset, .big_endian = true};
  return &request;
}

Test(raw, one_size_is_worked_out) {
  Source *source = open_source(uint16s(&(Shape){2, {-1, 2}}, 4));
  cr_assert(shape_equal(&source->shape, &(Shape){2, {2, 2}}) && source->byte_swapped);
  cr_assert_arr_eq(source->memory, "efghijkl", 8);
  cr_assert_arr_eq(read_all(source), "efghijkl", 8);
}

Test(raw, no_data_is_an_empty_array) {
  Source *source = open_source(uint16s(&(Shape){2, {3, -1}}, 12));
  cr_assert(shape_equal(&source->shape, &(Shape){2, {3, 0}}));
  source->methods->close(source);
}

Test(raw, the_size_must_fit_the_shape) {
  cr_assert_arr_eq(read_all(open_source(uint16s(&(Shape){2, {2, 3}}, 0))), twelve, 12);
  assert_contains(source_refusal(uint16s(&(Shape){1, {7}}, 0)),
                  "a.dat: holds 12 bytes, but uint16 (7,) takes 14");
  assert_contains(source_refusal(uint16s(&(Shape){1, {5}}, 0)), "takes 10");
  assert_contains(source_refusal(uint16s(&(Shape){2, {-1, 2}}, 1)),
                  "holds 11 bytes after the offset, but uint16 (-1, 2) takes a multiple of 4");
  assert_contains(source_refusal(uint16s(&(Shape){1, {-1}}, 13)), "the offset is 13");
  assert_contains(source_refusal(uint16s(&(Shape){2, {-1, 0}}, 0)), "could be anything");
  assert_contains(source_refusal(uint16s(&(Shape){2, {INT64_MAX, 2}}, 0)), "too large");
}

Test(raw, an_output_is_only_its_elements) {
  save_tensor(&(SinkRequest){.path = "a.RAW", .dtype = GRAPHRUN_INT32, .shape = {1, {3}}}, twelve);
  cr_assert_str_eq(read_file("a.RAW", nullptr), twelve);
  assert_contains(source_refusal(&(SourceRequest){.path = "a.RAW"}), "format=\"raw\"");
}

Test(raw, a_header_is_not_taken_for_data) {
  write_npy("a.npy", "|u1", "(12,)", twelve, 12);
  RawLayout layout = {GRAPHRUN_UINT8, {1, {-1}}};
  const SourceRequest request = {.path = "a.npy", .raw = &layout};
  assert_contains(source_refusal(&request), "header would be read as data");
  layout.offset = 128;
  cr_assert_arr_eq(read_all(open_source(&request)), twelve, 12);
}
