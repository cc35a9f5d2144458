#include "formats/openvino/element_type.h"

#include <strings.h>

static const ElementType element_types[] = {
    {"boolean", GRAPHRUN_BOOL}, {"f16", GRAPHRUN_FLOAT16},   {"bf16", GRAPHRUN_BFLOAT16},
    {"f32", GRAPHRUN_FLOAT32},  {"f64", GRAPHRUN_FLOAT64},   {"i8", GRAPHRUN_INT8},
    {"i16", GRAPHRUN_INT16},    {"i32", GRAPHRUN_INT32},     {"i64", GRAPHRUN_INT64},
    {"u8", GRAPHRUN_UINT8},     {"u16", GRAPHRUN_UINT16},    {"u32", GRAPHRUN_UINT32},
    {"u64", GRAPHRUN_UINT64},   {"i4", GRAPHRUN_INT8, true}, {"u4", GRAPHRUN_UINT8, true},
};

const ElementType *element_type_named(Net *net, const char *name) {
  for (int i = 0; i < COUNT_OF(element_types); i++)
    if (strcasecmp(name, element_types[i].name) == 0) return &element_types[i];
  NET_REFUSE(net,
             "graphrun does not compute on the type '%.80s'; it takes boolean, f16, bf16, f32, "
             "f64, i8 to i64 and u8 to u64",
             name);
}

Dtype element_dtype_named(Net *net, const char *name) {
  const ElementType *type = element_type_named(net, name);
  if (type->packed)
    NET_REFUSE(net, "graphrun takes the type '%s' only in a Const that feeds a Convert", name);
  return type->dtype;
}
