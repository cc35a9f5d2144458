/* Whole tensors through sources and sinks, for the tests of the file formats. */
#pragma once

#include "formats/tensor_file.h"
#include "tests/support.h"

Source *open_source(const SourceRequest *request);
Sink *create_sink(const SinkRequest *request);
/* Null on failure. */
Sink *try_sink(const SinkRequest *request, Error *error);
/* The message of a request that must be refused. */
char *source_refusal(const SourceRequest *request);
char *sink_refusal(const SinkRequest *request);

/* Every element, as stored. Closes the source. */
void *read_all(Source *source);
/* Writes every element and finishes, but does not commit. */
void fill_sink(Sink *sink, const Shape *shape, const void *data);
void commit_and_close(Sink *sink);
void save_tensor(const SinkRequest *request, const void *data);
