/* Writes windows into the draft of a .npy or raw file that another process has made, and will
 * finish and commit. */
#pragma once

#include "formats/output_file.h"
#include "formats/tensor_file.h"

/* Null on failure. */
Sink *joined_sink_create(const SinkRequest *request, const SharedDraft *draft, Error *error);
