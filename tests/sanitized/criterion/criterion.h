/* Criterion maps memory where ThreadSanitizer allows none. This is as much of it as the tests of
 * races need. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

enum { EXIT_SKIPPED = 77 };

typedef struct Suite {
  void (*init)(void), (*fini)(void);
  unsigned timeout;
} Suite;

void add_test(const Suite *suite, const char *name, void (*test)(void));
[[noreturn]] void end_test(int status, const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#define TestSuite(name, ...) static const Suite name##_suite = {__VA_ARGS__}

#define Test(suite, name)                                                                          \
  static void test_##name(void);                                                                   \
  [[gnu::constructor]] static void add_##name(void) {                                              \
    add_test(&suite##_suite, #name, test_##name);                                                  \
  }                                                                                                \
  static void test_##name(void)

#define cr_assert(condition, ...)                                                                  \
  ((condition) ? (void)0 : end_test(EXIT_FAILURE, __FILE__, __LINE__, "failed: " __VA_ARGS__))
#define cr_skip_test(...) end_test(EXIT_SKIPPED, __FILE__, __LINE__, __VA_ARGS__)
