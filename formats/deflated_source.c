#include "formats/deflated_source.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "formats/file_error.h"

enum { STEP_BYTES = 128 << 10, LEAD_BYTES = 4 * STEP_BYTES, INPUT_BYTES = 32 << 10 };

/* What is held only from the stream's first byte to its last. */
typedef struct Inflater {
  z_stream stream;
  uint32_t crc;
  unsigned char input[INPUT_BYTES], output[STEP_BYTES];
} Inflater;

typedef struct DeflatedSource {
  Source source;
  InputFile *file;
  Piece deflated;
  int64_t array_offset;
  Room room;
  _Atomic int64_t ready; /* bytes in the room */
  pthread_mutex_t lock;
  pthread_cond_t stepped;
  bool stepping, over, failed; /* under the lock; the rest belongs to the thread that is stepping */
  Inflater *inflater;
  Error failure;
  char path[];
} DeflatedSource;

/* ---- Inflating ------------------------------------------------------------------------------- */

static bool start(DeflatedSource *source, Error *error) {
  if (!(source->inflater = allocate(sizeof(Inflater), error))) return false;
  return inflateInit2(&source->inflater->stream, -MAX_WBITS) == Z_OK || FAIL_NO_MEMORY(error);
}

static void stop(DeflatedSource *source) {
  if (source->inflater) inflateEnd(&source->inflater->stream);
  free(source->inflater);
  source->inflater = nullptr;
}

static bool refill(const DeflatedSource *source, Error *error) {
  z_stream *stream = &source->inflater->stream;
  if (stream->avail_in > 0) return true;
  const int64_t taken = (int64_t)stream->total_in;
  stream->next_in = source->inflater->input;
  stream->avail_in = (uInt)min64(INPUT_BYTES, source->deflated.stored_size - taken);
  return input_file_read(source->file, source->deflated.offset + taken, stream->next_in,
                         stream->avail_in, error);
}

static bool end_stream(DeflatedSource *source, Error *error) {
  const Inflater *inflater = source->inflater;
  const bool intact = (int64_t)inflater->stream.total_out == source->deflated.size &&
                      inflater->crc == source->deflated.crc;
  stop(source);
  return intact || FAIL_FILE(error, source->path, "is damaged: its checksum does not match");
}

/* Bytes that are not kept are only checked. */
static bool step(DeflatedSource *source, bool keep, Error *error) {
  if ((!source->inflater && !start(source, error)) || !refill(source, error)) return false;
  Inflater *inflater = source->inflater;
  z_stream *stream = &inflater->stream;
  stream->next_out = inflater->output;
  stream->avail_out = STEP_BYTES;
  const int status = inflate(stream, Z_NO_FLUSH);
  if (status == Z_MEM_ERROR) return FAIL_NO_MEMORY(error);
  if ((status != Z_OK && status != Z_STREAM_END) ||
      (int64_t)stream->total_out > source->deflated.size)
    return FAIL_FILE(error, source->path, "is damaged: %s",
                     stream->msg ? stream->msg : "its size is not as declared");
  const uInt count = STEP_BYTES - stream->avail_out;
  inflater->crc = (uint32_t)crc32(inflater->crc, inflater->output, count);
  if (keep && !output_file_write(source->room.file, source->room.offset + source->ready,
                                 inflater->output, count, error))
    return false;
  if (keep) source->ready += count;
  return status == Z_OK || end_stream(source, error);
}

/* The lock is held before and after, but not meanwhile. */
static void take_turn(DeflatedSource *source, bool keep) {
  source->stepping = true;
  pthread_mutex_unlock(&source->lock);
  const bool stepped = step(source, keep, &source->failure);
  pthread_mutex_lock(&source->lock);
  source->stepping = false;
  source->failed = !stepped;
  source->over = !stepped || !source->inflater;
  pthread_cond_broadcast(&source->stepped);
}

/* One thread steps at a time. It stays a little ahead of the windows, so that the others need not
 * wait for it, and can step other streams meanwhile. */
static bool inflate_to(DeflatedSource *source, int64_t end, bool keep, Error *error) {
  pthread_mutex_lock(&source->lock);
  while (!source->over && source->ready < end)
    if (source->stepping)
      pthread_cond_wait(&source->stepped, &source->lock);
    else
      take_turn(source, keep);
  if (!source->over && !source->stepping && source->ready - end < LEAD_BYTES)
    take_turn(source, keep);
  const bool failed = source->failed;
  pthread_mutex_unlock(&source->lock);
  if (failed) *error = source->failure;
  return !failed;
}

/* ---- The source ------------------------------------------------------------------------------ */

static bool deflated_read(Source *base, const Window *region, void *data, Error *error) {
  DeflatedSource *source = (DeflatedSource *)base;
  int64_t end = source->array_offset + dtype_size(base->dtype);
  for (int axis = 0; axis < region->rank; axis++) {
    const Range range = region->axes[axis];
    end += (range.start + (range_count(range) - 1) * range.step) * base->strides[axis];
  }
  if (!inflate_to(source, end, true, error)) return false;
  const InputFile scratch = output_file_view(source->room.file);
  return dense_read_region(&scratch, source->room.offset + source->array_offset, base, region, data,
                           error);
}

/* Only the end of the stream shows whether what was read from it is right. */
static bool deflated_check(Source *base, Error *error) {
  DeflatedSource *source = (DeflatedSource *)base;
  return input_file_check_unchanged(source->file, error) &&
         (source->ready == 0 || inflate_to(source, INT64_MAX, false, error));
}

static void deflated_close(Source *base) {
  DeflatedSource *source = (DeflatedSource *)base;
  stop(source);
  input_file_close(source->file);
  pthread_cond_destroy(&source->stepped);
  pthread_mutex_destroy(&source->lock);
  free(source);
}

Source *deflated_source_in(InputFile *file, const char *path, const Piece *deflated,
                           const DenseLayout *layout, Room room, Error *error) {
  static const SourceMethods methods = {deflated_read, deflated_check, deflated_close};
  const size_t path_size = strlen(path) + 1;
  DeflatedSource *source = allocate(sizeof *source + path_size, error);
  if (!source) return nullptr;
  source->source = (Source){&methods, memcpy(source->path, path, path_size)};
  dense_describe(layout, &source->source);
  source->file = input_file_share(file);
  source->deflated = *deflated;
  source->room = room;
  source->array_offset = layout->offset;
  pthread_cond_init(&source->stepped, nullptr);
  pthread_mutex_init(&source->lock, nullptr);
  return &source->source;
}
