/* Runs a grid, one block after another. A block's warps take turns from barrier to barrier, and a
 * warp's threads from exchange to exchange. */
#include <ucontext.h>

#include "tests/cuda/double.h"

enum { WARP = 32, MOST_THREADS = 256, STACK_BYTES = 256 << 10 };

typedef enum Halt { HALT_UNSTARTED, HALT_EXCHANGE, HALT_BARRIER, HALT_END } Halt;

static struct {
  const Emulation *kernel;
  char *const *pointers;
  const void *arguments;
  bool takes_turns;
  /* Two sets, since a thread may be one turn ahead of those that still read. */
  unsigned long long values[2][WARP];
  unsigned exchanges[MOST_THREADS];
  Halt halts[MOST_THREADS];
  ucontext_t scheduler, threads[MOST_THREADS];
  char stacks[MOST_THREADS][STACK_BYTES];
} grid;

static void halt(Halt reason) {
  const unsigned number = grid.kernel->thread->number;
  require(grid.takes_turns, "only some threads of a warp take part in an exchange or a barrier");
  grid.halts[number] = reason;
  swapcontext(&grid.threads[number], &grid.scheduler);
}

static const unsigned long long *exchange(unsigned long long value) {
  const unsigned number = grid.kernel->thread->number;
  unsigned long long *values = grid.values[grid.exchanges[number]++ % 2];
  values[number % WARP] = value;
  halt(HALT_EXCHANGE);
  return values;
}

static void await_block(void) {
  halt(HALT_BARRIER);
}

static void run_thread(void) {
  grid.kernel->run_thread(grid.pointers, grid.arguments);
  grid.halts[grid.kernel->thread->number] = HALT_END;
}

static void make_thread(unsigned number) {
  ucontext_t *thread = &grid.threads[number];
  getcontext(thread);
  thread->uc_stack = (stack_t){.ss_sp = grid.stacks[number], .ss_size = STACK_BYTES};
  thread->uc_link = &grid.scheduler;
  makecontext(thread, run_thread, 0);
  grid.exchanges[number] = 0;
}

/* Turns are slow, so if a warp's first thread has ended, those that have not started are called. */
static void take_turn(unsigned number) {
  const bool starts = grid.halts[number] == HALT_UNSTARTED;
  grid.kernel->thread->number = number;
  grid.takes_turns = !starts || grid.halts[number - number % WARP] != HALT_END;
  if (starts && grid.takes_turns) make_thread(number);
  if (grid.takes_turns)
    swapcontext(&grid.scheduler, &grid.threads[number]);
  else
    run_thread();
}

/* To its next barrier, or its end. */
static void run_warp(unsigned first) {
  do {
    for (unsigned number = first; number < first + WARP; number++) {
      take_turn(number);
      require(grid.halts[number] == grid.halts[first], "the threads of a warp have parted");
    }
  } while (grid.halts[first] == HALT_EXCHANGE);
}

/* The last warp goes first, which shows up a kernel that counts on their order. */
static void run_block(unsigned size) {
  for (unsigned number = 0; number < size; number++) grid.halts[number] = HALT_UNSTARTED;
  do {
    for (unsigned end = size; end > 0; end -= WARP) {
      run_warp(end - WARP);
      require(grid.halts[end - 1] == grid.halts[size - 1], "only some warps reach a barrier");
    }
  } while (grid.halts[0] == HALT_BARRIER);
}

void run_grid(const Emulation *kernel, char *const *pointers, const void *arguments,
              unsigned blocks) {
  require(kernel->block_size <= MOST_THREADS, "the double has no room for so large a block");
  grid.kernel = kernel, grid.pointers = pointers, grid.arguments = arguments;
  for (unsigned block = blocks; block-- > 0;) {
    *kernel->thread = (Thread){block, 0, exchange, await_block};
    run_block(kernel->block_size);
  }
}
