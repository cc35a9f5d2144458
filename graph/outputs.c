/* The last pass: cuts each output to the caller's window, and turns it into results. */
#include "core/window.h"
#include "graph/lowering.h"
#include "ops/truth.h"

/* A slice clamps its bounds, but a window that reaches outside is a mistake. */
static void check_window(Lowering *lowering, Operand window, const Shape *shape) {
  const Call *call = &lowering->call;
  const bool from_end = window.items[0].kind == OPERAND_ELLIPSIS;
  if (window.count - from_end > shape->rank)
    refuse(call, "the window has %d axes, but the output has shape %s", window.count - from_end,
           shape_label(shape).text);
  Window whole, part;
  window_whole(shape, &whole);
  part = whole;
  for (int i = from_end; i < window.count; i++) {
    const Operand slice = window.items[i];
    Range *range = &part.axes[from_end ? shape->rank - window.count + i : i];
    if (slice.kind == OPERAND_NUMBER) continue;
    if (slice.kind != OPERAND_SLICE) refuse(call, "a window is slices, such as 100:200, 0:512");
    int64_t count, *const bounds[] = {&range->start, &range->end};
    const int64_t size = range->end;
    if (slice.items[2].kind == OPERAND_NUMBER && slice.items[2].number.real == 0)
      refuse(call, "the window's step cannot be 0");
    const bool backwards = resolve_slice(call, slice, size, &count).step < 0;
    for (int end = 0; end < 2 && !backwards; end++)
      if (slice.items[end].kind != OPERAND_NONE) {
        const int64_t bound = to_integer(call, slice.items[end], "a window's bound");
        *bounds[end] = bound < 0 ? bound + size : bound;
      }
    if (!window_contains(&whole, &part) || (count == 0 && size > 0))
      refuse(call, "the window is empty, or reaches outside the output's shape %s",
             shape_label(shape).text);
  }
}

static void cut_to_window(Lowering *lowering, Result *result) {
  if (!lowering->bindings->window || result->tensor.shape->rank == 0) return;
  Program *p = lowering->program;
  const Operand window = evaluate(lowering, lowering->bindings->window);
  check_window(lowering, window, result->tensor.shape);
  if (result->mask) {
    const Tensor mask = tensor_of(GRAPHRUN_BOOL, result->tensor.shape, (Parts){result->mask});
    result->mask = op_subscript(p, operand_of_tensor(mask), window).tensor.parts.re;
  }
  result->tensor = op_subscript(p, operand_of_tensor(result->tensor), window).tensor;
}

static void add_result(Lowering *lowering, Result result) {
  Lowered *lowered = lowering->lowered;
  const ValueId bytes = bytes_behind(lowering->program, result.tensor.parts.re);
  if (bytes && result.statistic == STATISTIC_NONE) result.tensor.parts.re = bytes;
  *ARENA_PUSH(lowering->program->arena, lowered->results, lowered->result_count) = result;
}

static void add_statistic(Lowering *lowering, Result result, int statistic, Tensor tensor) {
  if (held_dtype(tensor.dtype) != dtype_part(tensor.dtype))
    tensor = tensor_cast(&lowering->call, tensor, GRAPHRUN_FLOAT32);
  add_result(lowering,
             (Result){result.output, (Statistic)statistic, tensor, NO_VALUE, result.backends});
}

static Tensor reduced(Lowering *lowering, const char *op, Tensor x) {
  return apply_unary(&lowering->call, op, operand_of_tensor(x)).tensor;
}

static void add_count(Lowering *lowering, Result result, Statistic statistic, ValueId flags) {
  Program *p = lowering->program;
  const Shape *shape = result.tensor.shape;
  const Tensor all = tensor_of(GRAPHRUN_INT64, p->scalar,
                               (Parts){integer_constant(p, GRAPHRUN_INT64, shape_count(shape))});
  add_statistic(lowering, result, statistic,
                flags == VALUE_TRUE
                    ? all
                    : reduced(lowering, "sum", tensor_of(GRAPHRUN_BOOL, shape, (Parts){flags})));
}

static void add_corners(Lowering *lowering, Result result) {
  const Shape *shape = result.tensor.shape;
  const int last = shape->rank - 1, count = 1 << min64(shape->rank, 2);
  for (int corner = 0; corner < count; corner++) {
    ViewAxis view[MAX_RANK] = {{}};
    if (corner & 1) view[last].start = shape->dims[last] - 1;
    if (corner & 2) view[0].start = shape->dims[0] - 1;
    add_statistic(lowering, result, STATISTIC_CORNER + corner,
                  tensor_view(lowering->program, result.tensor, view, &(Shape){}));
  }
}

/* The statistics are reductions like any other, so they fuse with the work and need no memory. */
static void summarise(Lowering *lowering, Result result, ValueId selected) {
  Program *p = lowering->program;
  Tensor x = result.tensor;
  program_require(p, x.fault, x.shape);
  result.tensor.fault = x.fault = VALUE_FALSE;
  add_count(lowering, result, STATISTIC_SELECTED, selected);
  add_count(lowering, result, STATISTIC_INVALID, both(p, selected, negation(p, x.valid)));
  x.valid =
      both(p, both(p, selected, x.valid), negation(p, reduced(lowering, "isnan", x).parts.re));
  add_count(lowering, result, STATISTIC_NUMBERS, x.valid);
  if (shape_count(x.shape) == 0) return;
  if (x.parts.im) x = reduced(lowering, "abs", x);
  add_statistic(lowering, result, STATISTIC_MINIMUM, reduced(lowering, "min", x));
  add_statistic(lowering, result, STATISTIC_MAXIMUM, reduced(lowering, "max", x));
  add_statistic(lowering, result, STATISTIC_MEAN,
                reduced(lowering, "mean",
                        dtype_is(x.dtype, KIND_FLOAT)
                            ? tensor_cast(&lowering->call, x, GRAPHRUN_FLOAT64)
                            : x));
  if (!result.mask) add_corners(lowering, result);
}

void lower_output(Lowering *lowering, Operand value) {
  Program *p = lowering->program;
  const Element *output = lowering->element;
  const bool selects = value.kind == OPERAND_SELECTION;
  Result result = {output,
                   STATISTIC_NONE,
                   selects ? value.tensor : to_tensor(&lowering->call, value),
                   selects ? value.mask : NO_VALUE,
                   {p->backends}};
  cut_to_window(lowering, &result);
  const ValueId selected = selects ? result.mask : VALUE_TRUE;
  const char *nodata = fill_invalid(lowering, &result.tensor, selected);
  const Shape *shape = result.tensor.shape;
  if (selects) shape = program_shape(p, &(Shape){1, {shape_count(shape)}});
  lowering->lowered->outputs[output->index] =
      (graphrun_type){result.tensor.dtype, shape->rank, shape->dims, nodata, selects};
  if (lowering->summarised && lowering->summarised[output->index])
    summarise(lowering, result, selected);
  else
    add_result(lowering, result);
}
