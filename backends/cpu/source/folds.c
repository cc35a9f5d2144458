/* The folds of a nest. Where its rows follow each other along the folded axis, each column has a
 * running total in memory. Where that axis runs along a row, the row's totals stay in registers:
 * `fN` has the terms of a span for the fold with access N, and `tN` its totals. */
#include "backends/cpu/source/writer.h"
#include "backends/emitter.h"

static void fold_into_columns(Writer *w, const Store *store) {
  const int term = store->values[0], totals = store->access;
  const char *type = emit_type(w->stage->instructions[term].dtype);
  define_variable(w, term);
  w->overwrites = true;
  text_printf(&w->body, "AT(%s, a%d)[i] = %s_%s(AT(%s, a%d)[i], v%d, 0);\n", type, totals,
              primitive_table[store->fold].name, type, type, totals, term);
}

/* How much of the last span of a row the one before has done. */
#define OVERLAP "(next - SPAN - col)"

static void collect_terms(Writer *w, int fold, int term) {
  define_variable(w, term);
  text_printf(&w->each_span, "_Alignas(64) %s f%d[SPAN];\n",
              emit_type(w->stage->instructions[term].dtype), fold);
  text_printf(&w->body, "f%d[i] = v%d;\n", fold, term);
}

/* A float32 is widened as it is folded, which GCC would do badly. */
static int narrow_term(const Writer *w, const Store *store) {
  const Instruction *term = &w->stage->instructions[store->values[0]];
  const bool widens = term->kind == INSTRUCTION_CAST &&
                      w->stage->instructions[term->operands[0]].dtype == GRAPHRUN_FLOAT32;
  return widens ? term->operands[0] : store->values[0];
}

/* After an overlap the new terms move to the front, where they meet their own lanes, and the
 * identity fills the rest. */
static void fold_floats_in_order(Writer *w, const Store *store) {
  const int n = store->access, term = narrow_term(w, store);
  const bool multiplies = store->fold == PRIMITIVE_MULTIPLY;
  collect_terms(w, n, term);
  text_printf(&w->before,
              "_Alignas(64) %s padded%d[2 * SPAN];\nEACH_OF(SPAN) padded%d[SPAN + i] = %d;\n",
              emit_type(w->stage->instructions[term].dtype), n, n, multiplies);
  text_printf(&w->each_row, "Lanes t%d = load_lanes(b%d);\n", n, n);
  text_printf(&w->after, "fold_span(&t%d, f%d, sizeof *f%d, %d, padded%d, " OVERLAP ");\n", n, n, n,
              multiplies, n);
  text_printf(&w->end_row, "store_lanes(b%d, t%d);\n", n, n);
}

/* Terms that a sum or a product would count twice become the identity. */
static const char *new_term(Writer *w, const Store *store, const char *type) {
  const int n = store->access;
  if (store->fold == PRIMITIVE_MAXIMUM || store->fold == PRIMITIVE_MINIMUM)
    return arena_printf(w->body.arena, "f%d[at]", n);
  text_printf(&w->before, "static const %s new%d[2 * SPAN] = {[SPAN ... 2 * SPAN - 1] = -1};\n",
              type, n);
  return arena_printf(w->body.arena, "((f%d[at] ^ %d) & new%d[SPAN - " OVERLAP " + at]) ^ %d", n,
                      store->fold == PRIMITIVE_MULTIPLY, n, store->fold == PRIMITIVE_MULTIPLY);
}

/* In any order, and so in one vector of totals. */
static void fold_integers(Writer *w, const Store *store) {
  const Dtype dtype = w->stage->instructions[store->values[0]].dtype;
  const char *type = emit_type(dtype), *name = primitive_table[store->fold].name;
  const int n = store->access;
  const int bytes = (int)min64(w->kernel->loops->vector_bytes, w->kernel->span * dtype_size(dtype));
  collect_terms(w, n, store->values[0]);
  text_printf(&w->each_row, "%s t%d __attribute__((vector_size(%d))) = {0};\nt%d += (%s)0x%llxU;\n",
              type, n, bytes, n, type, (unsigned long long)primitive_identity(store->fold, dtype));
  text_printf(&w->after, "FOLD_INTO_VECTOR(%s, %s_%s, t%d, %s)\n", type, name, type, n,
              new_term(w, store, type));
  text_printf(&w->end_row, "FOLD_VECTOR(%s, %s_%s, b%d, t%d)\n", type, name, type, n, n);
}

void write_nested_fold(Writer *w, const Store *store) {
  open_cursor(w, store->access);
  if (!w->kernel->folds_rows)
    fold_into_columns(w, store);
  else if (dtype_is(w->stage->instructions[store->values[0]].dtype, KIND_FLOAT))
    fold_floats_in_order(w, store);
  else
    fold_integers(w, store);
}
