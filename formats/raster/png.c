/* Writes a PNG: a picture to look at. Its contrast depends on all the values, so they wait in a
 * scratch file. */
#include <math.h>
#include <stdlib.h>

#include "formats/dense_sink.h"
#include "formats/nodata_tag.h"
#include "formats/raster/elements.h"
#include "formats/raster/png_file.h"
#include "formats/raster/raster.h"
#include "formats/raster/sidecars.h"

enum {
  MOST_CHANNELS = 4,
  LONGEST_SIDE = 1000000, /* libpng's limit */
  BATCH = 16384,          /* pixels */
  SAMPLES = 65536,
  CLIPPED_PERCENT = 2, /* at each end */
  WHITE = 255
};

typedef struct Png {
  Sink sink;
  OutputFile *file, *scratch;
  Sidecars *stale;
  Dtype dtype;
  Shape shape;
  int64_t rows, cols;
  int bands;
  bool planar;   /* the bands come first, not last */
  double nodata; /* NaN if there is none */
} Png;

/* The work of finishing. */
typedef struct Painter {
  const Png *png;
  Error *error;
  double black, white; /* the values that become these */
  bool has_gaps;
  int channels;
  int64_t sample_count;
  double samples[SAMPLES];
  double values[BATCH * MOST_CHANNELS]; /* NaN where there is no data */
  uint64_t stored[BATCH * MOST_CHANNELS];
  uint8_t pixels[BATCH * MOST_CHANNELS];
} Painter;

static int64_t values_size(const Png *png) {
  return shape_count(&png->shape) * dtype_size(png->dtype);
}

/* ---- From values to pixels ------------------------------------------------------------------- */

/* Reads `count` pixels' values, band after band for each pixel. */
static bool load_batch(Painter *painter, int64_t first, int64_t count) {
  const Png *png = painter->png;
  const int size = dtype_size(png->dtype), planes = png->planar ? png->bands : 1;
  const InputFile scratch = output_file_view(png->scratch);
  const int64_t run = png->bands / planes;
  for (int plane = 0; plane < planes; plane++) {
    if (!input_file_read(&scratch, (plane * png->rows * png->cols + first * run) * size,
                         painter->stored, count * run * size, painter->error))
      return false;
    for (int64_t i = 0; i < count * run; i++) {
      const double value = real_at(painter->stored, i, png->dtype);
      painter->values[i * planes + plane] = value == png->nodata ? NAN : value;
    }
  }
  return true;
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A few outliers must not leave the rest grey, unless they are all that there is to see. */
static void choose_contrast(Painter *painter) {
  const Dtype dtype = painter->png->dtype;
  const int64_t count = painter->sample_count, clipped = count * CLIPPED_PERCENT / 100;
  double *samples = painter->samples;
  qsort(samples, (size_t)count, sizeof *samples, compare_doubles);
  if (dtype == GRAPHRUN_UINT8 || dtype == GRAPHRUN_BOOL)
    painter->black = 0, painter->white = (double)dtype_highest(dtype);
  else if (count && samples[clipped] < samples[count - 1 - clipped])
    painter->black = samples[clipped], painter->white = samples[count - 1 - clipped];
}

static bool survey_values(Painter *painter) {
  const Png *png = painter->png;
  const int64_t pixels = png->rows * png->cols, gap = divide_up(pixels * png->bands, SAMPLES) | 1;
  int64_t wait = 0;
  painter->black = INFINITY, painter->white = -INFINITY;
  for (int64_t first = 0; first < pixels; first += BATCH) {
    const int64_t count = min64(BATCH, pixels - first);
    if (!load_batch(painter, first, count)) return false;
    for (const double *value = painter->values; value < painter->values + count * png->bands;
         value++) {
      painter->has_gaps |= isnan(*value);
      if (!isfinite(*value)) continue;
      if (*value < painter->black) painter->black = *value;
      if (*value > painter->white) painter->white = *value;
      if (wait-- == 0) painter->samples[painter->sample_count++] = *value, wait = gap - 1;
    }
  }
  choose_contrast(painter);
  painter->channels = png->bands + (painter->has_gaps && png->bands < MOST_CHANNELS);
  return true;
}

/* A pixel is transparent where no band has data. */
static void paint_batch(Painter *painter, int64_t count) {
  const int bands = painter->png->bands;
  const double black = painter->black / 2, gain = WHITE / (painter->white / 2 - black);
  const double *value = painter->values;
  uint8_t *pixel = painter->pixels;
  for (int64_t i = 0; i < count; i++) {
    bool present = false;
    for (int band = 0; band < bands; band++, value++) {
      const double level = (*value / 2 - black) * gain + 0.5; /* halved, so as not to overflow */
      *pixel++ = level >= WHITE ? WHITE : level > 0 ? (uint8_t)level : 0;
      present |= !isnan(*value);
    }
    if (painter->channels > bands) *pixel++ = present ? WHITE : 0;
  }
}

static bool paint(Painter *painter) {
  const Png *png = painter->png;
  const int64_t pixels = png->rows * png->cols;
  Error *error = painter->error;
  PngFile *file = png_file_start(png->file, png->rows, png->cols, painter->channels, error);
  bool painted = file != nullptr;
  for (int64_t first = 0; painted && first < pixels; first += BATCH) {
    const int64_t count = min64(BATCH, pixels - first);
    if ((painted = load_batch(painter, first, count))) paint_batch(painter, count);
    painted = painted && png_file_add(file, painter->pixels, count, error);
  }
  painted = painted && png_file_finish(file, error);
  png_file_free(file);
  return painted;
}

/* ---- The sink -------------------------------------------------------------------------------- */

static bool png_write(Sink *sink, const Window *region, const void *data, Error *error) {
  const Png *png = (Png *)sink;
  return dense_write_region(png->scratch, 0, png->dtype, &png->shape, region, data, error);
}

static bool png_finish(Sink *sink, int64_t, Error *error) {
  Painter *painter = allocate(sizeof *painter, error);
  if (!painter) return false;
  painter->png = (Png *)sink;
  painter->error = error;
  const bool painted = survey_values(painter) && paint(painter);
  free(painter);
  return painted;
}

static bool png_commit(Sink *sink, Error *error) {
  return commit_raster(((Png *)sink)->file, &((Png *)sink)->stale, error);
}

static void png_revert(Sink *sink) {
  revert_raster(((Png *)sink)->file, &((Png *)sink)->stale);
}

static void png_close(Sink *sink) {
  output_file_close(((Png *)sink)->file);
  output_file_close(((Png *)sink)->scratch);
  sidecars_discard(((Png *)sink)->stale);
  free(sink);
}

static const SinkMethods png_methods = {.write = png_write,
                                        .finish = png_finish,
                                        .commit = png_commit,
                                        .revert = png_revert,
                                        .close = png_close};

static bool is_band_count(int64_t size) {
  return size == 1 || size == 3 || size == MOST_CHANNELS;
}

static bool choose_layout(Png *png, const char *path, Error *error) {
  const Shape *shape = &png->shape;
  const int64_t *dims = shape->dims + shape->rank;
  const int64_t first = shape->rank > 2 ? dims[-3] : 1;
  if (shape->rank >= 2) {
    png->planar = is_band_count(first);
    png->rows = png->planar ? dims[-2] : first;
    png->cols = png->planar ? dims[-1] : dims[-2];
    png->bands = png->planar ? (int)first : is_band_count(dims[-1]) ? (int)dims[-1] : 0;
  }
  const int64_t count = png->bands * png->rows * png->cols;
  if (dtype_is(png->dtype, KIND_COMPLEX))
    return FAIL(error, GRAPHRUN_ERROR_USAGE,
                "%s: a picture cannot show complex numbers; take abs(...) or angle(...)", path);
  return (count > 0 && count == shape_count(shape) &&
          max64(png->rows, png->cols) <= LONGEST_SIDE) ||
         FAIL(
             error, GRAPHRUN_ERROR_USAGE,
             "%s: a picture is (rows, cols) with 1 to %d of each, and may have 3 or 4 bands before "
             "or after those, but the shape is %s",
             path, LONGEST_SIDE, shape_label(shape).text);
}

Sink *png_create(const SinkRequest *request, Error *error) {
  Png *png = allocate(sizeof *png, error);
  if (!png) return nullptr;
  *png = (Png){.dtype = request->dtype, .shape = request->shape, .nodata = NAN};
  Number nodata;
  if (nodata_tag(request, &nodata)) png->nodata = nodata.real;
  if (!choose_layout(png, request->path, error) ||
      !(png->file = output_file_create(request->path, 0, error)) ||
      !(png->scratch = output_file_scratch(png->file, nullptr, error)) ||
      !output_file_reserve(png->scratch, values_size(png), error)) {
    png_close(&png->sink);
    return nullptr;
  }
  png->sink = (Sink){&png_methods, output_file_path(png->file), .file = png->file};
  return &png->sink;
}
