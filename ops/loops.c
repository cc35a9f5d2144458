#include "ops/loops.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "ops/loops/install.h"

static Loops baseline, best;
static pthread_once_t baseline_once = PTHREAD_ONCE_INIT, best_once = PTHREAD_ONCE_INIT;

static void install_baseline(void) {
  baseline.instruction_set = "baseline", baseline.vector_bytes = BASELINE_BYTES;
  install_formulas_baseline(&baseline);
  install_elementary_baseline(&baseline);
  install_moves_baseline(&baseline);
  install_look_ups_baseline(&baseline);
}

const Loops *loops_baseline(void) {
  pthread_once(&baseline_once, install_baseline);
  return &baseline;
}

#ifdef __x86_64__
static bool has_avx2(void) {
  /* Every CPU with these has the rest of x86-64-v3 too. */
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
}

static bool has_avx512(void) {
  return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
}

static void install_best(void) {
  const char *limit = getenv("GRAPHRUN_ISA");
  if (!has_avx2() || (limit && strcasecmp(limit, "baseline") == 0)) {
    best = *loops_baseline();
  } else if (!has_avx512() || (limit && strcasecmp(limit, "avx2") == 0)) {
    best.instruction_set = "avx2", best.vector_bytes = AVX2_BYTES;
    install_formulas_avx2(&best);
    install_routines_avx2(&best);
    install_elementary_avx2(&best);
    install_moves_avx2(&best);
    install_look_ups_avx2(&best);
  } else {
    best.instruction_set = "avx512", best.vector_bytes = AVX512_BYTES;
    install_formulas_avx512(&best);
    install_routines_avx512(&best);
    install_elementary_avx512(&best);
    install_moves_avx512(&best);
    install_look_ups_avx512(&best);
  }
}
#else
static void install_best(void) {
  best = *loops_baseline();
}
#endif

const Loops *loops_for_this_cpu(void) {
  pthread_once(&best_once, install_best);
  return &best;
}

Scalar loop_evaluate(Loop *loop, const Scalar operands[MAX_OPERANDS], Dtype from, Dtype to) {
  Scalar groups[1 + MAX_OPERANDS][GROUP], value = 0;
  Cursor cursors[1 + MAX_OPERANDS];
  for (int i = 0; i <= MAX_OPERANDS; i++) cursors[i] = (Cursor){(char *)groups[i], 0};
  for (int i = 0; i < MAX_OPERANDS; i++) {
    const int size = i == CONDITION ? 1 : dtype_size(from);
    loops_baseline()->copy((Plane){cursors[1 + i].at, 0, size}, (Plane){(char *)&operands[i], 0, 0},
                           1, GROUP, size);
  }
  loop(1, cursors, (const int[]){0, 1, 2, 3});
  memcpy(&value, groups[0], (size_t)dtype_size(to));
  return value;
}
