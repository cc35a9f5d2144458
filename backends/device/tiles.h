/* The quick body of a map whose groups each take a tile. */
#pragma once

#include "backends/device/writer.h"

void write_tile(Writer *writer);
