/* Times glibc's libmvec beside SLEEF, in nanoseconds for an element, on ordinary numbers and on
 * data of which a tenth is NaN. Needs x86-64 with AVX2, and libsleef3.
 *
 *   cc -O2 -march=native bench/maths_libraries.c -o maths_libraries && ./maths_libraries */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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

static double best_time(Routine *routine, int lanes) {
  double best = INFINITY;
  for (int round = 0; round < ROUNDS; round++) {
    const double start = now();
    for (int i = 0; i < VECTORS; i++) routine(data.vectors[i], data.vectors[i + 1]);
    const double time = (now() - start) / VECTORS / lanes;
    if (time < best) best = time;
  }
  return best;
}

/* SLEEF's fastest version within 4 ULP. */
static Routine *find_in_sleef(void *sleef, const char *function, char type, int lanes) {
  Routine *routine = NULL;
  for (const char *const *accuracy = (const char *[]){"u35", "u10", NULL}; !routine && *accuracy;
       accuracy++) {
    char name[64];
    snprintf(name, sizeof name, "Sleef_%s%c%d_%s%s", function, type, lanes, *accuracy,
             sleef_suffix);
    routine = (Routine *)dlsym(sleef, name);
  }
  return routine;
}

static void compare(void *libmvec, void *sleef, const char *function, int operands, char type) {
  const int lanes = VECTOR_BYTES / (type == 'f' ? 4 : 8);
  char name[64];
  snprintf(name, sizeof name, "_ZGV%cN%d%.*s_%s%s", abi_letter, lanes, operands, "vv", function,
           type == 'f' ? "f" : "");
  Routine *const routines[] = {(Routine *)dlsym(libmvec, name),
                               find_in_sleef(sleef, function, type, lanes)};
  printf("%-6s %s", function, type == 'f' ? "float32" : "float64");
  for (int with_nan = 0; with_nan < 2; with_nan++) {
    fill(lanes, 0.1 * with_nan);
    for (int i = 0; i < 2; i++) printf("%10.2f", routines[i] ? best_time(routines[i], lanes) : NAN);
  }
  printf("\n");
}

int main(void) {
  static const char *const unary[] = {"exp", "log", "sin", "cos", "tan", "asin", "tanh", "erf"};
  void *libmvec = dlopen("libmvec.so.1", RTLD_NOW), *sleef = dlopen("libsleef.so.3", RTLD_NOW);
  if (!libmvec || !sleef) {
    fprintf(stderr, "%s\n", dlerror());
    return EXIT_FAILURE;
  }
  printf("%24s%10s%10s%10s\n", "libmvec", "SLEEF", "with NaN", "with NaN");
  for (const char *type = "fd"; *type; type++) {
    for (size_t i = 0; i < sizeof unary / sizeof *unary; i++)
      compare(libmvec, sleef, unary[i], 1, *type);
    compare(libmvec, sleef, "pow", 2, *type);
    compare(libmvec, sleef, "atan2", 2, *type);
  }
  return EXIT_SUCCESS;
}
