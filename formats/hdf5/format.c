#include "formats/format.h"

#include "formats/hdf5/reading.h"
#include "formats/hdf5/writing.h"

const Format hdf5_format = {"hdf5", .has_members = true, .open = hdf5_open, .list = hdf5_list,
                            .create_container = hdf5_create};
