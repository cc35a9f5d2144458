#include <string.h>

#include "tests/tensor_files.h"

TestSuite(npy, .init = scratch_enter, .fini = scratch_leave);

static const SourceRequest input = {.path = "a.npy"};
static const int16_t six[] = {1, 2, 3, 4, 5, 6};

static const char *const descrs[DTYPE_COUNT] = {
    [GRAPHRUN_BOOL] = "|b1",    [GRAPHRUN_INT8] = "|i1",      [GRAPHRUN_INT16] = "<i2",
    [GRAPHRUN_INT32] = "<i4",   [GRAPHRUN_INT64] = "<i8",     [GRAPHRUN_UINT8] = "|u1",
    [GRAPHRUN_UINT16] = "<u2",  [GRAPHRUN_UINT32] = "<u4",    [GRAPHRUN_UINT64] = "<u8",
    [GRAPHRUN_FLOAT16] = "<f2", [GRAPHRUN_BFLOAT16] = "<V2",  [GRAPHRUN_FLOAT32] = "<f4",
    [GRAPHRUN_FLOAT64] = "<f8", [GRAPHRUN_COMPLEX64] = "<c8", [GRAPHRUN_COMPLEX128] = "<c16"};

static const char *ones(int rank) {
  const char *sizes = "";
  for (int axis = 0; axis < rank; axis++) sizes = test_printf("%s1, ", sizes);
  return test_printf("(%s)", sizes);
}

Test(npy, every_type_is_read_and_written) {
  static const char bytes[2 * LARGEST_DTYPE_SIZE] = "\1\0two elements of any type.....";
  for (Dtype dtype = GRAPHRUN_BOOL; (int)dtype < DTYPE_COUNT; dtype++) {
    const size_t size = 2 * (size_t)dtype_size(dtype);
    write_npy("a.npy", descrs[dtype], "(2,)", bytes, size);
    Source *source = open_source(&input);
    cr_assert(source->dtype == dtype && !source->byte_swapped, "%s", descrs[dtype]);
    cr_assert_arr_eq(read_all(source), bytes, size);

    save_tensor(&(SinkRequest){.path = "b.npy", .dtype = dtype, .shape = {1, {2}}}, bytes);
    cr_assert_arr_eq(read_npy("b.npy", descrs[dtype], "(2,)", size), bytes, size);
  }
}

Test(npy, headers_of_every_version_and_style) {
  static const char *const headers[] = {
      "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }          \n",
      "{'shape':(2,3,),'fortran_order':False,'descr':'<i2'}",
      "{u'descr': u'<i2', u'fortran_order': False, u'shape': (2L, 3L), }\n",
      "{ \"descr\" : \"=i2\" ,\n \"fortran_order\" : False , \"shape\" : ( 2 , 3 ) }\n",
      "{'descr': 'int16', 'fortran_order': False, 'shape': (2, 3)}"};
  for (int version = 1; version <= 3; version++)
    for (int i = 0; i < COUNT_OF(headers); i++) {
      write_npy_header("a.npy", version, headers[i], six, sizeof six);
      Source *source = open_source(&input);
      cr_assert(source->dtype == GRAPHRUN_INT16 &&
                shape_equal(&source->shape, &(Shape){2, {2, 3}}));
      cr_assert_arr_eq(read_all(source), six, sizeof six);
    }
}

Test(npy, header_may_be_up_to_a_mebibyte) {
  const char *text = "{'descr': '<i2', 'fortran_order': False, 'shape': (6,)}";
  write_npy_header("a.npy", 2, test_printf("%-*s", 1 << 20, text), six, sizeof six);
  cr_assert_arr_eq(read_all(open_source(&input)), six, sizeof six);
  write_npy_header("a.npy", 2, test_printf("%-*s", (1 << 20) + 1, text), six, sizeof six);
  assert_contains(source_refusal(&input), "limit of 1 MiB");
}

Test(npy, byte_order_matters_only_to_wider_types) {
  static const struct {
    const char *descr;
    bool swapped;
  } cases[] = {{">i2", true}, {">V2", true}, {"|V2", false}, {">u1", false}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_npy("a.npy", cases[i].descr, "(6,)", six, sizeof six);
    Source *source = open_source(&input);
    cr_assert_eq(source->byte_swapped, cases[i].swapped, "%s", cases[i].descr);
    cr_assert_arr_eq(read_all(source), six, 6, "bytes stay in stored order");
  }
}

static void describe(void *context, const graphrun_stored *tensor) {
  char **text = context;
  *text =
      test_printf("%s %s %d", tensor->format, dtype_name(tensor->type.dtype), tensor->type.rank);
  for (size_t i = 0; i < tensor->tag_count; i++)
    *text = test_printf("%s %s=%s", *text, tensor->tags[i].name, tensor->tags[i].value);
}

Test(npy, fortran_order_is_mapped_and_listed) {
  write_npy_header("a.npy", 1, "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}", six,
                   sizeof six);
  Source *source = open_source(&(SourceRequest){.path = "a.npy", .map = true});
  cr_assert(source->strides[0] == 2 && source->strides[1] == 4);
  cr_assert_arr_eq(source->memory, six, sizeof six);
  source->methods->close(source);

  char *listing = nullptr;
  cr_assert(tensor_file_list("a.npy", describe, &listing, &(Error){}));
  cr_assert_str_eq(listing, "npy int16 2 order=Fortran byteorder=big");
}

Test(npy, nothing_is_mapped_unasked) {
  write_npy("a.npy", "<i2", "(6,)", six, sizeof six);
  Source *source = open_source(&input);
  cr_assert_null(source->memory);
  source->methods->close(source);
}

Test(npy, scalars_and_empty_arrays) {
  save_tensor(&(SinkRequest){.path = "a.npy", .dtype = GRAPHRUN_INT16}, &six[4]);
  cr_assert_eq(*(int16_t *)read_npy("a.npy", "<i2", "()", 2), 5);
  cr_assert_eq(*(int16_t *)read_all(open_source(&input)), 5);

  const Shape empty = {3, {0, 2, 2}};
  save_tensor(&(SinkRequest){.path = "a.npy", .dtype = GRAPHRUN_INT16, .shape = empty}, nullptr);
  read_npy("a.npy", "<i2", "(0, 2, 2)", 0);
  Source *source = open_source(&(SourceRequest){.path = "a.npy", .map = true});
  cr_assert(shape_equal(&source->shape, &empty));
  source->methods->close(source);
}

Test(npy, variable_length_needs_room_only_for_what_comes) {
  limit_file_size(1 << 20);
  for (int64_t length = 0; length <= 6; length += 6) {
    Sink *sink = create_sink(&(SinkRequest){.path = "a.npy",
                                            .dtype = GRAPHRUN_INT16,
                                            .shape = {1, {MAX_ELEMENTS}},
                                            .variable_length = true});
    fill_sink(sink, &(Shape){1, {length}}, six);
    commit_and_close(sink);
    const size_t size = 2 * (size_t)length;
    cr_assert(memcmp(read_npy("a.npy", "<i2", length ? "(6,)" : "(0,)", size), six, size) == 0);
  }
}

Test(npy, unsupported_types_are_named) {
  static const char *const cases[][2] = {
      {"|O", "'|O' (Python objects)"},    {"<U3", "'<U3' (strings)"},
      {"<M8[ns]", "'<M8[ns]' (dates)"},   {"<f16", "'<f16' (floats of another size)"},
      {"|V3", "'|V3' (anonymous bytes)"}, {"", "'' (an unknown type)"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_npy("a.npy", cases[i][0], "(0,)", nullptr, 0);
    assert_contains(source_refusal(&input), cases[i][1]);
  }
}

Test(npy, bad_headers_are_refused) {
  static const char *const cases[][2] = {
      {"{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (1,)}", "structured"},
      {"", "expected '{'"},
      {"{'descr': '<i2', 'shape': (1,)}", "once each"},
      {"{'descr': '<i2', 'shape': (1,), 'shape': (2,)}", "once each"},
      {"{'descr': '<i2', 'fortran_order': False, 'shape': (1,), 'more': 1}", "once each"},
      {"{'descr': '<i2', 'fortran_order': 0, 'shape': (1,)}", "True or False"},
      {"{'descr': '<i2', 'fortran_order': False, 'shape': (-1,)}", "expected a size"},
      {"{'descr': '<i2', 'fortran_order': False, 'shape': (1.5,)}", "expected ',' or ')'"},
      {"{'descr': '<i2', 'fortran_order': False, 'shape': (1,)} x", "nothing after"},
      {"{'descr': '<i2", "expected a string"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_npy_header("a.npy", 1, cases[i][0], six, sizeof six);
    assert_contains(source_refusal(&input), cases[i][1]);
  }
  write_npy_header("a.npy", 4, "{}", nullptr, 0);
  assert_contains(source_refusal(&input), "a.npy: .npy version 4.0 is not supported");
  write_text("a.npy", "1, 2, 3\n");
  assert_contains(source_refusal(&input), "a.npy: is not a .npy file");
}

Test(npy, shapes_are_limited) {
  write_npy("a.npy", "<i2", ones(32), six, 2);
  cr_assert_eq(*(int16_t *)read_all(open_source(&input)), 1);
  write_npy("a.npy", "<i2", ones(33), six, 2);
  assert_contains(source_refusal(&input), "limit of 32");
  write_npy("a.npy", "<i2", "(4294967296, 4294967296)", six, 2);
  assert_contains(source_refusal(&input), "too large");
  write_npy("a.npy", "<i2", "(18446744073709551617,)", six, 2);
  assert_contains(source_refusal(&input), "too large");
}

Test(npy, a_file_cut_anywhere_is_refused) {
  write_npy("whole.npy", "<i2", "(2, 3)", six, sizeof six);
  size_t size = 0;
  const char *whole = read_file("whole.npy", &size);
  for (size_t cut = 0; cut < size; cut++) {
    write_file("a.npy", whole, cut);
    assert_contains(source_refusal(&input), cut == 0  ? "is empty"
                                            : cut < 6 ? "not a .npy file"
                                                      : "too short");
  }
  assert_contains(source_refusal(&input), "int16 (2, 3) takes 12 bytes, but it holds 11");
}
