/* Runs a grid, one block after another. A block's threads take turns, from barrier to barrier. */
#include <ucontext.h>

#include "tests/cuda/double.h"

enum { WARP = 32, MOST_THREADS = 1024, STACK_BYTES = 256 << 10 };

static struct {
  const Emulation *kernel;
  void *memory;
  const void *arguments;
  bool takes_turns;
  unsigned finished;
  bool votes[MOST_THREADS];
  ucontext_t scheduler, threads[MOST_THREADS];
  char stacks[MOST_THREADS][STACK_BYTES];
} grid;

static void barrier(void) {
  require(grid.takes_turns, "only some threads of a block reach a barrier");
  swapcontext(&grid.threads[grid.kernel->thread->number], &grid.scheduler);
}

static unsigned ballot(int vote) {
  const unsigned number = grid.kernel->thread->number;
  unsigned votes = 0;
  grid.votes[number] = vote;
  barrier();
  for (unsigned lane = 0; lane < WARP; lane++)
    votes |= (unsigned)grid.votes[number / WARP * WARP + lane] << lane;
  barrier();
  return votes;
}

static void run_thread(void) {
  grid.kernel->run_thread(grid.memory, grid.arguments);
  grid.finished++;
}

static void take_turn(unsigned number) {
  grid.kernel->thread->number = number;
  swapcontext(&grid.scheduler, &grid.threads[number]);
}

static void start(unsigned number) {
  ucontext_t *thread = &grid.threads[number];
  getcontext(thread);
  thread->uc_stack = (stack_t){.ss_sp = grid.stacks[number], .ss_size = STACK_BYTES};
  thread->uc_link = &grid.scheduler;
  makecontext(thread, run_thread, 0);
  take_turn(number);
}

/* Turns are slow, so if the first thread meets no barrier, the others are just called. They go
 * upwards and downwards by turns, which shows up a missing barrier. */
static void run_block(unsigned size) {
  grid.finished = 0;
  grid.takes_turns = true;
  start(0);
  grid.takes_turns = grid.finished == 0;
  for (unsigned number = 1; number < size; number++) {
    grid.kernel->thread->number = number;
    if (grid.takes_turns)
      start(number);
    else
      run_thread();
  }
  for (bool down = true; grid.finished == 0; down = !down)
    for (unsigned i = 0; i < size; i++) take_turn(down ? size - 1 - i : i);
  require(grid.finished == size, "only some threads of a block reach a barrier");
}

void run_grid(const Emulation *kernel, void *memory, const void *arguments, unsigned blocks) {
  grid.kernel = kernel, grid.memory = memory, grid.arguments = arguments;
  for (unsigned block = blocks; block-- > 0;) {
    *kernel->thread = (Thread){block, 0, barrier, ballot};
    run_block(kernel->block_size);
  }
}
