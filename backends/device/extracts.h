/* The kernel of a stage that extracts. It is launched twice, first without WORD_STORING. */
#pragma once

#include "backends/device/writer.h"

void write_extract(Writer *writer);
