#include "python/layout.h"

#include "python/plan.h"

/* Bits, so that the orders of several tensors can be united. */
typedef enum Order { ANY_ORDER = 0, C_ORDER = 1, FORTRAN_ORDER = 2 } Order;

/* Goes by how the strides compare, so that a slice has the order of its array. */
static Order order_of(const graphrun_tensor *tensor) {
  if (!tensor->strides) return C_ORDER;
  Order order = ANY_ORDER;
  int64_t previous = 0;
  for (int axis = 0; axis < tensor->rank; axis++) {
    const int64_t stride = llabs(tensor->strides[axis]);
    if (tensor->shape[axis] == 1 || stride == 0) continue;
    if (previous) order |= stride > previous ? FORTRAN_ORDER : C_ORDER;
    previous = stride;
  }
  return order;
}

static bool wants_fortran_order(const graphrun_type *type, const graphrun_tensor *inputs,
                                size_t input_count) {
  const int64_t full_size = element_count(type->rank, type->shape);
  Order order = ANY_ORDER;
  for (size_t i = 0; i < input_count; i++)
    if (inputs[i].rank > 1 && element_count(inputs[i].rank, inputs[i].shape) >= full_size)
      order |= order_of(&inputs[i]);
  return order == FORTRAN_ORDER;
}

void lay_out(const graphrun_type *type, const graphrun_tensor *inputs, size_t input_count,
             graphrun_tensor *output, int64_t *strides) {
  const bool fortran = type->rank > 1 && wants_fortran_order(type, inputs, input_count);
  uint64_t stride = graphrun_dtype_size(type->dtype); /* NumPy refuses a size that overflows */
  for (int i = 0; i < type->rank; i++) {
    const int axis = fortran ? i : type->rank - 1 - i;
    strides[axis] = (int64_t)stride;
    if (type->shape[axis] > 0) stride *= (uint64_t)type->shape[axis];
  }
  *output = (graphrun_tensor){
      .dtype = type->dtype, .rank = type->rank, .shape = type->shape, .strides = strides};
}
