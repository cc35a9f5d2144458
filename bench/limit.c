/* Prints the seconds that all cores take to read and write so many bytes, computing nothing. It is
 * the measure that `graphrun bench` uses, without a graph. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/memory_limit.h"

int main(int argc, char **argv) {
  if (argc != 3) {
    fputs("usage: limit READ_BYTES WRITTEN_BYTES\n", stderr);
    return EXIT_BAD_USAGE;
  }
  graphrun_machine machine;
  graphrun_machine_get(&machine);
  const Traffic traffic = {strtoull(argv[1], nullptr, 10), strtoull(argv[2], nullptr, 10),
                           machine.threads};
  Error error;
  double seconds;
  if (!measure_memory_limit(&traffic, &seconds, &error)) {
    fprintf(stderr, "%s\n", error.message);
    return EXIT_RUN_FAILED;
  }
  printf("%g\n", seconds);
  return EXIT_SUCCESS;
}
