/* What it takes to feed a stage to devices: whether that pays, with how many threads, and in what
 * windows. */
#pragma once

#include "backends/backend.h"
#include "backends/device/devices.h"
#include "scheduler/tiling.h"

/* Whether one run would repay starting the driver, building a kernel and moving the data, against
 * this many threads of the CPU. */
bool feeding_pays(const Stage *stage, const Driver *driver, Worth worth, int threads);

int feeding_threads(const Fleet *fleet, int threads);

/* `resident` goes by access, and may be null. `memory` is the host's budget. */
void feeding_tile(Tiling *tiling, const Stage *stage, const Fleet *fleet, const bool *resident,
                  int feeders, int64_t memory);
