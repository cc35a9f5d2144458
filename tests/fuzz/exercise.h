/* What the fuzz targets do with whatever a parser accepted. Each aborts if the library misbehaves
 * in a way that the sanitizers cannot see. No path that the fuzzer made up is ever opened. */
#pragma once

#include "include/graphrun.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void require(bool holds, const char *what);
/* Yields whether a call succeeded. A failure must come with a message. */
bool succeeded(graphrun_status status, const graphrun_error *error);

/* A copy to free, with a final zero byte. */
char *text_of(const uint8_t *data, size_t size);
/* Writes a file in a folder of this process's own. The path lasts until the next call. */
const char *save(const char *name, const uint8_t *data, size_t size);

/* Plans the graph for small inputs. Unless that is much work, runs it on them in two layouts, which
 * must give one answer. Frees the graph. */
void exercise_graph(graphrun_graph *graph);
/* Lists the file, and reads each tensor both mapped and not, which must give one answer. */
void exercise_file(const char *path);
