/* Where validity starts and ends: an input's region and nodata, and an output's nodata. In between
 * it is a bool beside the data, and while that is the constant True it costs nothing. */
#include <math.h>

#include "graph/lowering.h"
#include "ops/ranges.h"

/* The caller's setting comes before the graph's. */
static const char *declared_nodata(const Lowering *lowering, const Element *element) {
  const Bindings *bindings = lowering->bindings;
  const char *const *set =
      element->kind == GRAPHRUN_INPUT ? bindings->input_nodata : bindings->output_nodata;
  return set[element->index] ? set[element->index] : element->text.nodata;
}

/* Halfway from the largest finite value to the next power of two. */
static double rounds_to_infinity(Dtype dtype) {
  if (dtype == GRAPHRUN_FLOAT16) return 0x1.ffep15;
  if (dtype == GRAPHRUN_BFLOAT16) return 0x1.ffp127;
  return dtype == GRAPHRUN_FLOAT32 ? 0x1.ffffffp127 : INFINITY;
}

static bool can_hold(Dtype dtype, Number number) {
  if (dtype_is(dtype, KINDS_INEXACT))
    return !isfinite(number.real) || fabs(number.real) < rounds_to_infinity(dtype_part(dtype));
  if (number_is_exact(number)) return range_has(range_of_dtype(dtype), number.integer);
  return number.real == trunc(number.real) && number.real >= (double)dtype_lowest(dtype) &&
         number.real < (double)(dtype_highest(dtype) + 1);
}

/* A file's own tag may be one that no element can equal. */
static bool input_nodata(const Lowering *lowering, const Element *input, Number *number) {
  const InputType *type = &lowering->inputs[input->index];
  const char *declared = declared_nodata(lowering, input);
  if (declared) return number_parse(declared, number);
  return type->nodata && number_parse(type->nodata, number) && can_hold(type->dtype, *number);
}

static Tensor nodata_tensor(Lowering *lowering, Number number, Dtype dtype) {
  if (!can_hold(dtype, number))
    refuse(&lowering->call, "nodata %s does not fit %s",
           number_label(number, GRAPHRUN_FLOAT64).text, dtype_name(dtype));
  return constant_tensor(&lowering->call, "nodata", &number, 1, dtype, &(Shape){});
}

static ValueId matches(Lowering *lowering, Tensor x, Number nodata) {
  const Operand value = operand_of_tensor(nodata_tensor(lowering, nodata, x.dtype));
  const Operand same = isnan(nodata.real)
                           ? apply_unary(&lowering->call, "isnan", operand_of_tensor(x))
                           : apply_binary(&lowering->call, "equal", operand_of_tensor(x), value);
  return same.tensor.parts.re;
}

static ValueId is_in_slice(Lowering *lowering, Operand slice, const Shape *shape, int axis) {
  Program *p = lowering->program;
  int64_t count = 0;
  const ViewAxis range = slice.kind == OPERAND_SLICE
                             ? resolve_slice(&lowering->call, slice, shape->dims[axis], &count)
                             : (ViewAxis){};
  if (range.step != 1)
    refuse(&lowering->call, "valid must be slices without steps, such as \"4:-4, 4:-4\"");
  if (count == 0) return VALUE_FALSE;
  const ValueId index = program_index(p, shape->dims[axis]);
  const ValueId inside = negation(p, is_outside(p, index, range.start, range.start + count - 1));
  return program_view(p, inside, value_of(p, index)->shape, &(ViewAxis){0, 1, axis}, shape);
}

static ValueId is_in_region(Lowering *lowering, Operand region, const Shape *shape) {
  ValueId inside = VALUE_TRUE;
  if (region.count > shape->rank + (region.items[0].kind == OPERAND_ELLIPSIS))
    refuse(&lowering->call, "valid has %d slices, but the rank is %d", region.count, shape->rank);
  const bool from_end = region.items[0].kind == OPERAND_ELLIPSIS;
  for (int i = from_end; i < region.count; i++)
    inside = both(lowering->program, inside,
                  is_in_slice(lowering, region.items[i], shape,
                              from_end ? shape->rank - region.count + i : i));
  return inside;
}

/* A nodata that is declared takes the place of the file's mask, as of its tag. */
static ValueId is_unmasked(Lowering *lowering, const Element *input, const Shape *shape) {
  Program *p = lowering->program;
  if (!lowering->inputs[input->index].masked || declared_nodata(lowering, input)) return VALUE_TRUE;
  const Data *mask = arena_copy(
      p->arena, &(Data){input->index, input->text.name, nullptr, 1, .is_mask = true}, sizeof *mask);
  return negation(p, is_zero(p, program_input(p, mask, 0, GRAPHRUN_UINT8, shape)));
}

ValueId input_validity(Lowering *lowering, Tensor input) {
  Program *p = lowering->program;
  const Element *element = lowering->element;
  Number nodata;
  const ValueId untagged = input_nodata(lowering, element, &nodata)
                               ? negation(p, matches(lowering, input, nodata))
                               : VALUE_TRUE;
  const ValueId present = both(p, untagged, is_unmasked(lowering, element, input.shape));
  if (!element->valid) return present;
  return both(p, present, is_in_region(lowering, evaluate(lowering, element->valid), input.shape));
}

/* The one nodata of the inputs of this type that have any, or null. */
static const Number *find_shared_nodata(const Lowering *lowering, Dtype dtype) {
  const Number *shared = nullptr;
  for (int i = 0; i < lowering->graph->counts[GRAPHRUN_INPUT]; i++) {
    Number own;
    if (lowering->inputs[i].dtype != dtype ||
        !input_nodata(lowering, lowering->graph->elements[GRAPHRUN_INPUT][i], &own))
      continue;
    if (!number_is_exact(own) && can_hold(dtype, own)) own = number_integer((Wide)own.real);
    if (shared && own.integer != shared->integer) return nullptr;
    if (!shared) shared = arena_copy(lowering->program->arena, &own, sizeof own);
  }
  return shared;
}

static Number output_nodata(Lowering *lowering, Dtype dtype) {
  const char *declared = declared_nodata(lowering, lowering->element);
  Number nodata;
  if (declared && number_parse(declared, &nodata)) return nodata;
  if (dtype_is(dtype, KINDS_INEXACT)) return (Number){0, NAN, NAN, dtype_table[dtype].kind};
  if (dtype == GRAPHRUN_BOOL) return number_bool(false);
  const Number **shared = &lowering->shared_nodata[dtype];
  if (!*shared && !(*shared = find_shared_nodata(lowering, dtype)))
    refuse(&lowering->call,
           "it can have invalid elements, but %s has no NaN to mark them; give the output a nodata "
           "value, with nodata=\"...\" or --nodata %s=VALUE",
           dtype_name(dtype), lowering->element->text.name);
  return **shared;
}

const char *fill_invalid(Lowering *lowering, Tensor *output, ValueId selected) {
  Program *p = lowering->program;
  Call *call = &lowering->call;
  if (output->valid == VALUE_TRUE) return nullptr;
  const Tensor nodata =
      nodata_tensor(lowering, output_nodata(lowering, output->dtype), output->dtype);
  if (dtype_is(output->dtype, KINDS_INTEGER)) {
    const ValueId mistaken = both(p, selected, equal(p, output->parts.re, nodata.parts.re));
    raise_fault(call, FAULT_NODATA, output->dtype, mistaken, nodata.parts.re, NO_VALUE);
  }
  *output = derive(call, output->dtype, choose_parts(p, output->valid, output->parts, nodata.parts),
                   output, 1);
  return arena_string(p->arena, number_label(tensor_number(p, nodata), output->dtype).text);
}
