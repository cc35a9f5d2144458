/* The headers that are read beside GDAL: a TIFF's directories, and those that declare a size. */
#include <fcntl.h>
#include <unistd.h>

#include "formats/raster/declared_size.h"
#include "formats/raster/tiff_file.h"
#include "tests/fuzz/exercise.h"

enum { SEEDS_BLOCK_OFFSET = 200 };

static void exercise_tiff(const char *path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  require(descriptor >= 0, "the saved file opens");
  TiffFile tiff;
  DeflatedBlock block;
  if (tiff_file_start(&tiff, descriptor)) {
    require(tiff_file_usual_room(&tiff) >= 0, "no room is negative");
    if (tiff_file_find_block(&tiff, SEEDS_BLOCK_OFFSET, &block))
      require(block.size > 0 && block.room > 0, "a block that is found has a size");
  }
  close(descriptor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = save("raster", data, size);
  Wide declared;
  Error error;
  require(declared_size(path, &declared, &error), "a file that can be read declares some size");
  exercise_tiff(path);
  return 0;
}
