/* The parts of raster_format. */
#pragma once

#include "formats/tensor_file.h"

Source *raster_open(const SourceRequest *request, Error *error);
bool raster_list(const SourceRequest *request, TensorVisitor *visit, void *context, Error *error);
Sink *geotiff_create(const SinkRequest *request, Error *error);
Sink *png_create(const SinkRequest *request, Error *error);
