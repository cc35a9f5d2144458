/* The nodata that a file records for an output. */
#pragma once

#include "core/number.h"
#include "formats/tensor_file.h"

/* False if it records none. The number is rounded as the output's elements are. */
bool nodata_tag(const SinkRequest *request, Number *tag);
