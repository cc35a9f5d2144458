#include "graph/backend_set.h"
#include "tests/support.h"

static BackendSet parsed(const char *text) {
  BackendSet set;
  Error error;
  cr_assert(backend_set_parse(text, &set, GRAPHRUN_ERROR_GRAPH, &error), "%s", error.message);
  return set;
}

Test(backend_set, algebra_agrees_with_membership) {
  for (uint32_t i = 0; i <= backend_set_all().bits; i++)
    for (uint32_t j = 0; j <= backend_set_all().bits; j++)
      for (BackendId id = 0; id < BACKEND_COUNT; id++) {
        const BackendSet a = {i}, b = {j};
        const bool in_a = backend_set_has(a, id), in_b = backend_set_has(b, id);
        cr_assert_eq(backend_set_has(backend_set_union(a, b), id), in_a || in_b);
        cr_assert_eq(backend_set_has(backend_set_intersection(a, b), id), in_a && in_b);
        cr_assert_eq(backend_set_has(backend_set_difference(a, b), id), in_a && !in_b);
      }
}

Test(backend_set, the_higher_bit_wins_in_any_order) {
  cr_assert_eq(backend_set_highest(parsed("cpu cuda opencl")), BACKEND_CUDA);
  cr_assert_eq(backend_set_highest(parsed("CPU, OpenCL")), BACKEND_OPENCL);
  cr_assert_eq(backend_set_highest(parsed("cpu")), BACKEND_CPU);
  cr_assert_eq(backend_set_highest(parsed(nullptr)), BACKEND_COUNT);
  cr_assert(backend_set_equal(parsed("cuda cpu"), parsed("cpu,cuda,cpu")));
  const Label label = backend_set_label(parsed("cpu cuda"));
  cr_assert_str_eq(label.text, "cuda, cpu");
}

Test(backend_set, other_names_are_refused) {
  static const char *const cases[][2] = {{"gpu", "unknown backend 'gpu'"},
                                         {" ", "unknown backend ''"},
                                         {"cpu sycl", "through opencl"}};
  for (int i = 0; i < 3; i++) {
    BackendSet set;
    Error error;
    cr_assert_not(backend_set_parse(cases[i][0], &set, GRAPHRUN_ERROR_USAGE, &error));
    assert_contains(error.message, cases[i][1]);
  }
}
