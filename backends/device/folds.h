/* The kernel of a stage that folds. */
#pragma once

#include "backends/device/writer.h"

void write_fold(Writer *writer);
