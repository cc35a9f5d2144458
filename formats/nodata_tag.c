#include "formats/nodata_tag.h"

/* A bool gets none, or every False would read back as invalid. The text has the fewest digits that
 * single precision needs, if that will do, so as a double it may differ, or lie out of range. */
bool nodata_tag(const SinkRequest *request, Number *tag) {
  const Dtype dtype = request->dtype;
  if (dtype == GRAPHRUN_BOOL || !request->nodata || !number_parse(request->nodata, tag))
    return false;
  if (dtype_is(dtype, KINDS_INEXACT) && dtype_size(dtype_part(dtype)) <= 4) {
    tag->real = (float)tag->real;
    tag->imag = (float)tag->imag;
  }
  return true;
}
