#include "api/shortcut.h"

typedef struct Extent {
  uintptr_t begin, end;
} Extent;

void shortcut_remember(const Binding *binding) {
  Plan *plan = (Plan *)binding->plan; /* this too is a cache */
  bool plain = !binding->has_files && binding->variant->kept && binding->bound <= SHORTCUT_TENSORS;
  for (int i = 0; plain && i < binding->bound; i++)
    plain = !(binding->words[i][WORD_FLAGS] & LAYOUT_FLAGS) && binding->words[i][WORD_BUFFER] < 0;
  for (int i = 0; plain && i < plan->output_count; i++)
    plain = !plan->output_types[i].variable_length;
  if (plain) atomic_store_explicit(&plan->shortcut, binding->variant, memory_order_release);
}

static inline bool has_same_home(const graphrun_tensor *tensor, const int64_t *words) {
  const int device = layout_device(words);
  if (!tensor->on_cuda) return !device;
  return device && tensor->cuda_device == device - 1 &&
         !((uintptr_t)tensor->data & (uintptr_t)(dtype_size(dtype_part(tensor->dtype)) - 1));
}

static inline bool matches(const graphrun_tensor *tensor, const graphrun_type *type,
                           const int64_t *words, Extent *extent) {
  const int64_t *strides = words + WORD_STRIDES;
  if (tensor->dtype != type->dtype || tensor->rank != type->rank || tensor->file ||
      tensor->summary || tensor->byte_swapped || !has_same_home(tensor, words) || !tensor->data ||
      (type->rank && !tensor->shape))
    return false;
  int64_t dense = dtype_size(type->dtype), below = 0, above = dense;
  for (int axis = type->rank - 1; axis >= 0; axis--) {
    const int64_t size = type->shape[axis],
                  stride = tensor->strides ? tensor->strides[axis] : dense;
    if (tensor->shape[axis] != size || (stride != strides[axis] && size > 1)) return false;
    const int64_t reach = (size - 1) * strides[axis];
    below += min64(reach, 0), above += max64(reach, 0), dense *= size;
  }
  *extent = (Extent){(uintptr_t)tensor->data + (uintptr_t)below,
                     (uintptr_t)tensor->data + (uintptr_t)above};
  return true;
}

Variant *shortcut_bind(const Plan *plan, const graphrun_tensor *inputs,
                       const graphrun_tensor *outputs, Endpoint endpoints[SHORTCUT_TENSORS]) {
  Variant *variant = atomic_load_explicit(&((Plan *)plan)->shortcut, memory_order_acquire);
  if (!variant || !outputs || (!inputs && plan->input_count)) return nullptr;
  Extent extents[SHORTCUT_TENSORS];
  const int64_t *words = variant->key;
  for (int i = 0; i < plan->input_count + plan->output_count; i++) {
    const int output = i - plan->input_count;
    const graphrun_tensor *tensor = output < 0 ? &inputs[i] : &outputs[output];
    const graphrun_type *type = output < 0 ? &plan->input_types[i] : &plan->output_types[output];
    if (!matches(tensor, type, words, &extents[i])) return nullptr;
    for (int other = 0; output >= 0 && other < i; other++)
      if (extents[i].begin < extents[other].end && extents[other].begin < extents[i].end)
        return nullptr;
    endpoints[i] = (Endpoint){tensor->data};
    words += layout_words(type);
  }
  return variant;
}
