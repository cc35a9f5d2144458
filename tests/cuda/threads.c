/* Runs a grid, one warp after another. A warp's threads take turns, from exchange to exchange. */
#include <ucontext.h>

#include "tests/cuda/double.h"

enum { WARP = 32, STACK_BYTES = 256 << 10 };

static struct {
  const Emulation *kernel;
  char *const *pointers;
  const void *arguments;
  bool takes_turns;
  unsigned first, finished;
  /* Two sets, since a thread may be one turn ahead of those that still read. */
  unsigned long long values[2][WARP];
  unsigned exchanges[WARP];
  ucontext_t scheduler, threads[WARP];
  char stacks[WARP][STACK_BYTES];
} grid;

static const unsigned long long *exchange(unsigned long long value) {
  const unsigned lane = grid.kernel->thread->number % WARP;
  require(grid.takes_turns, "only some threads of a warp take part in an exchange");
  unsigned long long *values = grid.values[grid.exchanges[lane]++ % 2];
  values[lane] = value;
  swapcontext(&grid.threads[lane], &grid.scheduler);
  return values;
}

static void run_thread(void) {
  grid.kernel->run_thread(grid.pointers, grid.arguments);
  grid.finished++;
}

static void take_turn(unsigned lane) {
  grid.kernel->thread->number = grid.first + lane;
  swapcontext(&grid.scheduler, &grid.threads[lane]);
}

static void start(unsigned lane) {
  ucontext_t *thread = &grid.threads[lane];
  getcontext(thread);
  thread->uc_stack = (stack_t){.ss_sp = grid.stacks[lane], .ss_size = STACK_BYTES};
  thread->uc_link = &grid.scheduler;
  makecontext(thread, run_thread, 0);
  grid.exchanges[lane] = 0;
  take_turn(lane);
}

/* Turns are slow, so if the first thread exchanges nothing, the others are just called. */
static void run_warp(unsigned first) {
  grid.first = first, grid.finished = 0;
  grid.takes_turns = true;
  start(0);
  grid.takes_turns = grid.finished == 0;
  for (unsigned lane = 1; lane < WARP; lane++) {
    grid.kernel->thread->number = first + lane;
    if (grid.takes_turns)
      start(lane);
    else
      run_thread();
  }
  while (grid.finished == 0)
    for (unsigned lane = 0; lane < WARP; lane++) take_turn(lane);
  require(grid.finished == WARP, "only some threads of a warp take part in an exchange");
}

/* The last warp goes first, which shows up a kernel that counts on their order. */
void run_grid(const Emulation *kernel, char *const *pointers, const void *arguments,
              unsigned blocks) {
  grid.kernel = kernel, grid.pointers = pointers, grid.arguments = arguments;
  for (unsigned block = blocks; block-- > 0;) {
    *kernel->thread = (Thread){block, 0, exchange};
    for (unsigned end = kernel->block_size; end > 0; end -= WARP) run_warp(end - WARP);
  }
}
