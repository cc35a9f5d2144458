#include "formats/hdf5/draft.h"

#include <string.h>

#include "core/arithmetic.h"

static Draft *draft_of(const H5FD_t *handle) {
  return (Draft *)handle;
}

static H5FD_t *draft_open(const char *, unsigned, hid_t access, haddr_t) {
  Draft *draft = *(Draft *const *)h5.H5Pget_driver_info(access);
  draft->handle = (H5FD_t){};
  draft->allocated = 0;
  return &draft->handle;
}

static herr_t draft_close(H5FD_t *) {
  return 0;
}

static herr_t draft_query(const H5FD_t *, unsigned long *features) {
  *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
  return 0;
}

static haddr_t draft_get_allocated(const H5FD_t *handle, H5FD_mem_t) {
  return draft_of(handle)->allocated;
}

static herr_t draft_set_allocated(H5FD_t *handle, H5FD_mem_t, haddr_t end) {
  draft_of(handle)->allocated = end;
  return 0;
}

static haddr_t draft_get_size(const H5FD_t *handle, H5FD_mem_t) {
  return (haddr_t)draft_of(handle)->size;
}

static herr_t draft_truncate(H5FD_t *handle, hid_t, hbool_t) {
  draft_of(handle)->size = (int64_t)draft_of(handle)->allocated;
  return 0;
}

static herr_t draft_read(H5FD_t *handle, H5FD_mem_t, hid_t, haddr_t offset, size_t size,
                         void *data) {
  Draft *draft = draft_of(handle);
  const int64_t present = clamp64(draft->written - (int64_t)offset, 0, (int64_t)size);
  memset((char *)data + present, 0, size - (size_t)present);
  const InputFile view = output_file_view(draft->file);
  Error error;
  if (input_file_read(&view, (int64_t)offset, data, present, &error)) return 0;
  if (!draft->failed) draft->failure = error;
  draft->failed = true;
  return -1;
}

static herr_t draft_write(H5FD_t *handle, H5FD_mem_t, hid_t, haddr_t offset, size_t size,
                          const void *data) {
  Draft *draft = draft_of(handle);
  draft->failed = draft->failed || !output_file_write(draft->file, (int64_t)offset, data,
                                                      (int64_t)size, &draft->failure);
  if (!draft->failed) draft->written = max64(draft->written, (int64_t)(offset + size));
  draft->size = max64(draft->size, draft->written);
  return 0;
}

static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 0)
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED,
#endif
    .name = "graphrun",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .fapl_size = sizeof(Draft *),
    .open = draft_open,
    .close = draft_close,
    .query = draft_query,
    .get_eoa = draft_get_allocated,
    .set_eoa = draft_set_allocated,
    .get_eof = draft_get_size,
    .read = draft_read,
    .write = draft_write,
    .truncate = draft_truncate,
    .fl_map = H5FD_FLMAP_DICHOTOMY};

hid_t draft_access(Draft *draft) {
  static hid_t registered;
  if (!registered) registered = checked(h5.H5FDregister(&driver));
  const hid_t access = held(h5.H5Pcreate(*h5.H5P_CLS_FILE_ACCESS_ID_g));
  checked(h5.H5Pset_driver(access, registered, &draft));
  return access;
}
