/* What the expansions of ops are written with. Only ops/ and lowering need this. */
#pragma once

#include "ops/op.h"

extern const Op arithmetic_ops[], comparison_ops[], bit_ops[], complex_ops[], maths_ops[],
    choice_ops[], view_ops[], assembly_ops[], reduction_ops[];

/* ---- call.c ---------------------------------------------------------------------------------- */

[[noreturn]] void refuse(const Call *call, const char *format, ...) PRINTF_LIKE(2, 3);
/* Fails unless the op takes this type. */
void require_kind(const Call *call, Dtype dtype);
/* The work of an op without a `lower` of its own. */
Operand lower_elementwise(Call *call);
/* Another op, from within an expansion. */
Operand apply_unary(const Call *call, const char *name, Operand x);
Operand apply_binary(const Call *call, const char *name, Operand a, Operand b);

/* Fails the run where `condition` holds, unless the element is discarded. */
void raise_fault(Call *call, FaultKind kind, Dtype dtype, ValueId condition, ValueId a, ValueId b);
/* The tensor that an op makes of these operands, with their shape, validity and faults, and any
 * fault that it has raised. */
Tensor derive(Call *call, Dtype dtype, Parts parts, const Tensor *operands, int count);

/* ---- operand.c ------------------------------------------------------------------------------- */

Tensor tensor_of(Dtype dtype, const Shape *shape, Parts parts);
/* NumPy's result type; a literal adopts the type of the tensors unless it is of a higher kind. */
Dtype common_dtype(Call *call, const Operand *operands, int count);
Tensor to_tensor(Call *call, Operand operand);
/* Fails if an integer literal does not fit. */
Tensor to_tensor_of(Call *call, Operand operand, Dtype dtype);
/* Numbers, each of which must suit the type, as a tensor. A single one may fill any shape. */
Tensor constant_tensor(Call *call, const char *name, const Number *numbers, int64_t count,
                       Dtype dtype, const Shape *shape);
/* The value of a tensor whose parts are constants. */
Number tensor_number(Program *program, Tensor tensor);

/* These name the parameter `what` if the operand is not of the kind wanted. */
Wide to_wide_integer(const Call *call, Operand operand, const char *what);
/* Clamped to beyond any size or index. */
int64_t to_integer(const Call *call, Operand operand, const char *what);
bool to_flag(const Call *call, Operand operand, const char *what);
int to_axis(const Call *call, Operand operand, int rank);
Dtype to_dtype(const Call *call, Operand operand);
/* An integer or a sequence of them; negative ones are kept. */
Shape to_integers(const Call *call, Operand operand, const char *what);

/* ---- literal.c ------------------------------------------------------------------------------- */

/* Python's arithmetic on integer literals, beyond 64 bits; false for other ops and operands. */
bool literal_arithmetic(const Call *call, Number *result);

/* ---- cast.c ---------------------------------------------------------------------------------- */

/* The machine type in which a part of this type is held. */
Dtype held_dtype(Dtype dtype);
/* A part as it is held to a value to compute on, and back. Only 16-bit floats change. */
ValueId widen(Program *p, ValueId held, Dtype dtype);
ValueId narrow(Program *p, ValueId value, Dtype dtype);
Tensor tensor_cast(Call *call, Tensor x, Dtype dtype);

/* ---- integer.c: arithmetic that follows the call's overflow mode ----------------------------- */

ValueId is_outside(Program *p, ValueId x, Wide low, Wide high);
/* ADD, SUBTRACT or MULTIPLY. */
ValueId integer_combine(Call *call, Primitive primitive, ValueId a, ValueId b);
ValueId integer_negate(Call *call, ValueId x);
ValueId integer_abs(Call *call, ValueId x);
ValueId integer_floor_divide(Call *call, ValueId a, ValueId b);
ValueId integer_remainder(Call *call, ValueId a, ValueId b);
ValueId integer_fmod(Call *call, ValueId a, ValueId b);
ValueId integer_power(Call *call, ValueId a, ValueId b);
/* The result for a mode: `wrapped` unless `overflowed`; `below` says on which side. */
ValueId settle_overflow(Call *call, FaultKind kind, ValueId wrapped, ValueId overflowed,
                        ValueId below, ValueId a, ValueId b);

/* ---- complex.c ------------------------------------------------------------------------------- */

typedef Parts ComplexExpansion(Call *call, const Parts *z);
ComplexExpansion complex_partwise, complex_multiply, complex_divide, complex_power, complex_square,
    complex_reciprocal, complex_sign, complex_sqrt, complex_exp, complex_log;
Parts choose_parts(Program *p, ValueId condition, Parts a, Parts b);
/* NumPy's order: by real part, then by imaginary part; never true of a NaN. */
ValueId complex_precedes(Program *p, Parts a, Parts b, bool or_equals);
ValueId parts_are_nan(Program *p, Parts z);

/* ---- views.c and assembly.c ------------------------------------------------------------------ */

Tensor tensor_view(Program *p, Tensor x, const ViewAxis *view, const Shape *shape);
Tensor tensor_reshape(Program *p, Tensor x, const Shape *shape);
Tensor tensor_slice(Program *p, Tensor x, int axis, int64_t start, int64_t count, int64_t step);
/* Adds an axis before `axis`, along which the elements repeat. */
Tensor tensor_insert_axis(const Call *call, Tensor x, int axis, int64_t size);
/* The axis that an `axis=` argument names; None flattens `x`, and names its only one. */
int axis_or_flatten(const Call *call, Operand axis, Tensor *x);
/* Python's meaning of a slice over `size` elements. */
ViewAxis resolve_slice(const Call *call, Operand slice, int64_t size, int64_t *count);
Tensor tensor_take(Call *call, Tensor x, Operand indices, int axis);
