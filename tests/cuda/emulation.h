/* What a kernel built for the host, by the double of NVRTC, and the double of libcuda share. */
#pragma once

/* The thread that is running. */
typedef struct Thread {
  unsigned block, number;
  /* Every thread offers a value, and gets what each thread of its warp has offered. */
  const unsigned long long *(*exchange)(unsigned long long value);
  void (*await_block)(void);
} Thread;

/* A kernel's library exports one, named `emulation`. */
typedef struct Emulation {
  int architecture;
  unsigned block_size, argument_bytes;
  Thread *thread;
  void (*run_thread)(char *const *pointers, const void *arguments);
} Emulation;
