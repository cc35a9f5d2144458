/* The parts of the HDF5 format that read. */
#pragma once

#include "formats/hdf5/dataset.h"
#include "formats/tensor_file.h"

Source *hdf5_open(const SourceRequest *request, Error *error);
bool hdf5_list(const SourceRequest *request, TensorVisitor *visit, void *context, Error *error);

/* The name of the dataset that a request means, or else gives up with the names there are. For use
 * within a session's work. */
const char *choose_dataset(hid_t file, const SourceRequest *request);
