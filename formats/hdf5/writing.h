/* The part of the HDF5 format that writes. */
#pragma once

#include "formats/container.h"

Container *hdf5_create(const SinkRequest *members, int count, Error *error);
