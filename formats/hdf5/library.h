/* libhdf5, loaded on first use: `h5.H5Fopen(...)` calls it, and `*h5.H5T_STD_U8LE_g` is one of its
 * constants. Use it only inside a session's work (session.h). */
#pragma once

#define H5Dread_chunk_vers 1
#include <hdf5.h>

#include "core/error.h"

/* The header's flags would call the library by name. */
#undef H5CHECK
#undef H5OPEN
#define H5CHECK
#define H5OPEN

// clang-format off
#define HDF5_SYMBOLS(X)                                                                            \
  X(H5open) X(H5dont_atexit) X(H5free_memory) X(H5is_library_threadsafe)                           \
  X(H5Acreate2) X(H5Aexists) X(H5Aget_space) X(H5Aget_type) X(H5Aiterate2) X(H5Aopen) X(H5Aread)   \
  X(H5Awrite)                                                                                      \
  X(H5Dcreate2) X(H5Dget_access_plist) X(H5Dget_chunk_storage_size) X(H5Dget_create_plist)         \
  X(H5Dget_offset) X(H5Dget_space) X(H5Dget_storage_size) X(H5Dget_type) X(H5Dread)                \
  X(H5Dread_chunk) X(H5Dset_extent) X(H5Dwrite_chunk)                                              \
  X(H5Eget_auto2) X(H5Eset_auto2) X(H5Ewalk2)                                                      \
  X(H5Fcreate) X(H5Fflush) X(H5Fget_name) X(H5Fopen) X(H5FDregister)                               \
  X(H5Idec_ref) X(H5Iget_type) X(H5Iinc_ref)                                                       \
  X(H5Ldelete) X(H5Lexists) X(H5Lvisit)                                                            \
  X(H5Oopen)                                                                                       \
  X(H5Pcreate) X(H5Pget_chunk) X(H5Pget_chunk_opts) X(H5Pget_driver_info) X(H5Pget_efile_prefix)   \
  X(H5Pget_external) X(H5Pget_external_count) X(H5Pget_filter2) X(H5Pget_layout)                   \
  X(H5Pget_nfilters) X(H5Pget_virtual_count) X(H5Pget_virtual_dsetname) X(H5Pget_virtual_filename) \
  X(H5Pget_virtual_prefix) X(H5Pget_virtual_srcspace) X(H5Pget_virtual_vspace) X(H5Pset_alignment) \
  X(H5Pset_alloc_time) X(H5Pset_buffer) X(H5Pset_char_encoding) X(H5Pset_chunk)                    \
  X(H5Pset_create_intermediate_group) X(H5Pset_deflate) X(H5Pset_driver) X(H5Pset_elink_cb)        \
  X(H5Pset_fill_time) X(H5Pset_obj_track_times) X(H5Pset_shuffle) X(H5PLget) X(H5PLsize)           \
  X(H5Screate_simple) X(H5Sget_regular_hyperslab) X(H5Sget_select_bounds) X(H5Sget_select_npoints) \
  X(H5Sget_select_type) X(H5Sget_simple_extent_dims)                                               \
  X(H5Sget_simple_extent_type) X(H5Sis_regular_hyperslab) X(H5Sselect_hyperslab)                   \
  X(H5Tcopy) X(H5Tcreate) X(H5Tenum_create) X(H5Tenum_insert) X(H5Tequal) X(H5Tget_class)          \
  X(H5Tget_ebias) X(H5Tget_member_index) X(H5Tget_member_type) X(H5Tget_nmembers) X(H5Tget_order)  \
  X(H5Tget_sign) X(H5Tget_size) X(H5Tget_super) X(H5Tinsert) X(H5Tis_variable_str) X(H5Tset_ebias) \
  X(H5Tset_fields) X(H5Tset_order) X(H5Tset_precision) X(H5Tset_sign) X(H5Tset_size)               \
  X(H5Tset_strpad)                                                                                 \
  X(H5PLappend) X(H5Zfilter_avail)                                                                 \
  X(H5P_CLS_DATASET_CREATE_ID_g) X(H5P_CLS_DATASET_XFER_ID_g) X(H5P_CLS_FILE_ACCESS_ID_g)          \
  X(H5P_CLS_LINK_ACCESS_ID_g) X(H5P_CLS_LINK_CREATE_ID_g) X(H5T_IEEE_F32LE_g) X(H5T_IEEE_F64LE_g)  \
  X(H5T_STD_U8LE_g)
// clang-format on

typedef struct Hdf5 {
#define POINTER_TO(name) typeof(name) *name;
  HDF5_SYMBOLS(POINTER_TO)
#undef POINTER_TO
} Hdf5;

extern Hdf5 h5;

bool hdf5_load(Error *error);
