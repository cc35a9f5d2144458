/* OpenVINO's element types. */
#pragma once

#include "formats/openvino/net.h"

typedef struct ElementType {
  const char *name;
  Dtype dtype;
  bool packed; /* two elements share a byte; `dtype` holds one of them */
} ElementType;

/* These refuse a type that graphrun does not compute on. Only a Const may be packed. */
const ElementType *element_type_named(Net *net, const char *name);
Dtype element_dtype_named(Net *net, const char *name);
