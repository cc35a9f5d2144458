/* .npy files. */
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  exercise_file(save("tensor.npy", data, size));
  return 0;
}
