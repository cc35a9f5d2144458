/* What a kernel built for the host, by the double of NVRTC, and the double of libcuda share. */
#pragma once

/* The thread that is running. */
typedef struct Thread {
  unsigned block, number;
  void (*barrier)(void);
  unsigned (*ballot)(int vote);
} Thread;

/* A kernel's library exports one, named `emulation`. */
typedef struct Emulation {
  int architecture;
  unsigned block_size, argument_bytes;
  Thread *thread;
  void (*run_thread)(void *memory, const void *arguments);
} Emulation;
