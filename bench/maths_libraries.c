/* Times glibc's libmvec, SLEEF and ops/elementary.h, in nanoseconds for an element, on ordinary
 * numbers and on data of which a tenth is NaN. Needs x86-64 with AVX2, and libsleef3.
 *
 *   cc -O3 -march=x86-64-v3 -fopenmp-simd -fno-math-errno -I. -DISA=avx2 \
 *     bench/maths_libraries.c ops/loops/elementary.c -lm && ./a.out
 *
 * For AVX-512, use -march=x86-64-v4 -mprefer-vector-width=512. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "ops/loops/install.h"

#ifdef __AVX512F__
enum { VECTOR_BYTES = 64 };
static const char abi_letter = 'e', sleef_suffix[] = "avx512f";
#else
enum { VECTOR_BYTES = 32 };
static const char abi_letter = 'd', sleef_suffix[] = "avx2";
#endif

enum { VECTORS = 128, ROUNDS = 300 };

/* Both libraries take floats and doubles in the same registers. */
typedef double Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef Vector Routine(Vector a, Vector b);

static union {
  Vector vectors[VECTORS + 1];
  float floats[(VECTORS + 1) * (VECTOR_BYTES / sizeof(float))];
  double doubles[(VECTORS + 1) * (VECTOR_BYTES / sizeof(double))];
} data;

static void fill(int lanes, double share_of_nan) {
  for (int i = 0; i < (VECTORS + 1) * lanes; i++) {
    const double x = drand48() < share_of_nan ? NAN : 0.01 + 0.98 * drand48();
    if (lanes * sizeof(float) == VECTOR_BYTES)
      data.floats[i] = (float)x;
    else
      data.doubles[i] = x;
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static Vector results[VECTORS];

static void run_loop(Loop *loop, int lanes) {
  const size_t stride = (size_t)GROUP * VECTOR_BYTES / (size_t)lanes;
  const Cursor cursors[] = {{(char *)results, stride},
                            {(char *)data.vectors, stride},
                            {(char *)(data.vectors + 1), stride}};
  loop(sizeof results / stride, cursors, (const int[]){0, 1, 2, 2});
}

/* Of a library's routine, or else of graphrun's loop. */
static double best_time(Routine *routine, Loop *loop, int lanes) {
  if (!routine && !loop) return NAN;
  double best = INFINITY;
  for (int round = 0; round < ROUNDS; round++) {
    const double start = now();
    for (int i = 0; routine && i < VECTORS; i++)
      results[i] = routine(data.vectors[i], data.vectors[i + 1]);
    if (!routine) run_loop(loop, lanes);
    const double time = (now() - start) / VECTORS / lanes;
    if (time < best) best = time;
  }
  return best;
}

/* SLEEF's fastest version within 4 ULP. */
static Routine *find_in_sleef(void *sleef, const char *function, char type, int lanes) {
  Routine *routine = nullptr;
  for (const char *const *accuracy = (const char *[]){"u35", "u10", nullptr}; !routine && *accuracy;
       accuracy++) {
    char name[64];
    snprintf(name, sizeof name, "Sleef_%s%c%d_%s%s", function, type, lanes, *accuracy,
             sleef_suffix);
    routine = (Routine *)dlsym(sleef, name);
  }
  return routine;
}

typedef struct Function {
  const char *name;
  Primitive primitive;
  int operands;
} Function;

static Loops own;

static void compare(void *libmvec, void *sleef, Function tried, char type) {
  const char *function = tried.name;
  const int lanes = VECTOR_BYTES / (type == 'f' ? 4 : 8);
  char name[64];
  snprintf(name, sizeof name, "_ZGV%cN%d%.*s_%s%s", abi_letter, lanes, tried.operands, "vv",
           function, type == 'f' ? "f" : "");
  Routine *const routines[] = {(Routine *)dlsym(libmvec, name),
                               find_in_sleef(sleef, function, type, lanes)};
  printf("%-6s %s", function, type == 'f' ? "float32" : "float64");
  for (int with_nan = 0; with_nan < 2; with_nan++) {
    fill(lanes, 0.1 * with_nan);
    for (int i = 0; i < 2; i++) printf("%10.2f", best_time(routines[i], nullptr, lanes));
    printf("%10.2f",
           best_time(
               nullptr,
               own.primitives[tried.primitive][type == 'f' ? GRAPHRUN_FLOAT32 : GRAPHRUN_FLOAT64],
               lanes));
  }
  printf("\n");
}

int main(void) {
  static const Function functions[] = {
      {"exp", PRIMITIVE_EXP, 1},     {"log", PRIMITIVE_LOG, 1},   {"sin", PRIMITIVE_SIN, 1},
      {"asin", PRIMITIVE_ASIN, 1},   {"tanh", PRIMITIVE_TANH, 1}, {"pow", PRIMITIVE_POW, 2},
      {"atan2", PRIMITIVE_ATAN2, 2}, {"tan", PRIMITIVE_TAN, 1},   {"erf", PRIMITIVE_ERF, 1}};
  void *libmvec = dlopen("libmvec.so.1", RTLD_NOW), *sleef = dlopen("libsleef.so.3", RTLD_NOW);
  if (!libmvec || !sleef) {
    fprintf(stderr, "%s\n", dlerror());
    return EXIT_FAILURE;
  }
  install_elementary_avx2(&own);
  printf("%24s%10s%10s%30s\n", "libmvec", "SLEEF", "graphrun", "the same, with NaN");
  for (const char *type = "fd"; *type; type++)
    for (int i = 0; i < COUNT_OF(functions); i++) compare(libmvec, sleef, functions[i], *type);
  return EXIT_SUCCESS;
}
