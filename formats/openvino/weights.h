/* The data of Const layers, from the .bin file beside the model. */
#pragma once

#include "formats/input_file.h"
#include "formats/openvino/net.h"

/* Start with `{net}`. */
typedef struct Weights {
  Net *net;
  InputFile *file; /* from the first Const on; the owner closes it */
  Table known;
  const void **arrays;
  int array_count;
} Weights;

/* In C order and in the graph's arena, with 4-bit numbers unpacked and bools 0 or 1. */
typedef struct Constant {
  Dtype dtype;
  Shape shape;
  const void *elements;
} Constant;

/* Layers that share their bytes in the file share them in memory too. */
Constant weights_read(Weights *weights, const Layer *layer);
