/* Reading tensor files. Writing them is in sinks.c. */
#include "formats/tensor_file.h"

#include "formats/dense_source.h"
#include "formats/location.h"
#include "formats/member.h"

static SourceRequest request_at(const SourceRequest *request, const Location *location) {
  SourceRequest located = *request;
  located.path = location->path;
  located.member = location->member;
  return located;
}

Source *tensor_file_open(const SourceRequest *request, Error *error) {
  Location location;
  if (!locate_source(request, &location, error)) return nullptr;
  const SourceRequest located = request_at(request, &location);
  return location.format->open(&located, error);
}

static bool list_one(const Format *format, const SourceRequest *request, TensorVisitor *visit,
                     void *context, Error *error) {
  Source *source = format->open(request, error);
  if (!source) return false;
  const int size = dtype_size(source->dtype);
  const graphrun_setting tags[] = {
      {"order", strides_are_c_order(&source->shape, size, source->strides) ? "C" : "Fortran"},
      {"byteorder", source->byte_swapped != MACHINE_IS_BIG_ENDIAN ? "big" : "little"}};
  const graphrun_type type = {source->dtype, source->shape.rank, source->shape.dims,
                              source->nodata};
  const char *name = request->member ? request->member : "";
  visit(context, &(graphrun_stored){name, format->name, type, tags, COUNT_OF(tags)});
  source->methods->close(source);
  return true;
}

typedef struct Filter {
  const char *member;
  TensorVisitor *visit;
  void *context;
  bool matched;
} Filter;

static void visit_if_named(void *context, const graphrun_stored *tensor) {
  Filter *filter = context;
  if (filter->member && !member_names_match(tensor->name, filter->member)) return;
  filter->matched = true;
  filter->visit(filter->context, tensor);
}

static bool list(const Format *format, const SourceRequest *request, TensorVisitor *visit,
                 void *context, Error *error) {
  Filter filter = {request->member, visit, context};
  if (format->list && !format->list(request, visit_if_named, &filter, error)) return false;
  return (format->list && (filter.matched || !request->member)) ||
         list_one(format, request, visit, context, error);
}

bool tensor_file_list(const char *path, TensorVisitor *visit, void *context, Error *error) {
  Catalogs catalogs = {};
  const SourceRequest request = {.path = path, .catalogs = &catalogs};
  Location location;
  if (!locate_source(&request, &location, error)) return false;
  const SourceRequest located = request_at(&request, &location);
  const bool listed = list(location.format, &located, visit, context, error);
  catalogs_close(&catalogs);
  return listed;
}
