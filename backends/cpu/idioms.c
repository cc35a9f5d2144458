#include "backends/cpu/idioms.h"

#include <string.h>

/* An idiom, as far as it has been laid over the instructions. */
typedef struct Attempt {
  const Clause *clause; /* the next */
  Fit fit;
  int inner[IDIOM_CLAUSES], inner_count; /* the instructions that it does, from the last */
} Attempt;

typedef struct Finder {
  const Instruction *instructions;
  const int *users;
} Finder;

static bool ignores_sign(Primitive primitive) {
  switch (primitive) {
  case PRIMITIVE_ADD:
  case PRIMITIVE_SUBTRACT:
  case PRIMITIVE_MULTIPLY:
  case PRIMITIVE_SELECT:
  case PRIMITIVE_AND:
  case PRIMITIVE_OR:
  case PRIMITIVE_XOR:
  case PRIMITIVE_SHIFT_LEFT_BY:
  case PRIMITIVE_EQUAL:
  case PRIMITIVE_NOT_EQUAL: return true;
  default: return false;
  }
}

static bool does_the_same(const Finder *finder, const Instruction *instruction,
                          const Clause *clause) {
  if (clause->kind == CLAUSE_CAST ? instruction->kind != INSTRUCTION_CAST
                                  : !instruction_is(instruction, clause->primitive))
    return false;
  const Dtype from = finder->instructions[instruction->operands[0]].dtype;
  if (from == clause->dtype || (from == GRAPHRUN_BOOL && clause->dtype == GRAPHRUN_UINT8))
    return true;
  return clause->kind == CLAUSE_PRIMITIVE && ignores_sign(clause->primitive) &&
         dtype_is(from, KIND_SIGNED) && clause->dtype == dtype_of(KIND_UNSIGNED, dtype_size(from));
}

static bool bind_operand(const Finder *finder, Attempt *attempt, const Clause *clause, int number) {
  int *operand = &attempt->fit.operands[clause->operand];
  if (*operand == NO_INSTRUCTION) *operand = number;
  return *operand == number && (clause->kind == CLAUSE_OPERAND ||
                                finder->instructions[number].kind == INSTRUCTION_CONSTANT);
}

static bool fits(const Finder *finder, Attempt *attempt, int number);

static bool operands_fit(const Finder *finder, Attempt *attempt, const Instruction *instruction,
                         bool swapped) {
  for (int i = 0; i < instruction->operand_count; i++)
    if (!fits(finder, attempt, instruction->operands[i ^ swapped])) return false;
  return true;
}

/* What an idiom does on the way is never stored, so nothing else may need it. */
static bool fits(const Finder *finder, Attempt *attempt, int number) {
  const Clause *clause = attempt->clause++;
  if (clause->kind == CLAUSE_OPERAND || clause->kind == CLAUSE_CONSTANT)
    return bind_operand(finder, attempt, clause, number);
  const bool is_inner = attempt->inner_count > 0;
  while (is_inner && finder->users[number] == 1 &&
         finder->instructions[number].kind == INSTRUCTION_CHECK)
    number = finder->instructions[number].operands[0];
  const Instruction *instruction = &finder->instructions[number];
  if ((is_inner && finder->users[number] > 1) || !does_the_same(finder, instruction, clause))
    return false;
  attempt->inner[attempt->inner_count++] = number;
  const Attempt start = *attempt;
  if (operands_fit(finder, attempt, instruction, false)) return true;
  *attempt = start;
  return clause->kind == CLAUSE_PRIMITIVE && primitive_commutes(clause->primitive, clause->dtype) &&
         operands_fit(finder, attempt, instruction, true);
}

/* The one that does most, and among those the first of the widest type. */
static Attempt best_idiom(const Finder *finder, const Loops *loops, int number) {
  Attempt best = {};
  for (int dtype = DTYPE_COUNT - 1; dtype >= 0; dtype--)
    for (const Idiom *idiom = loops->idioms[dtype]; idiom && idiom->loop; idiom++) {
      if (!does_the_same(finder, &finder->instructions[number], idiom->clauses)) continue;
      Attempt attempt = {idiom->clauses, {idiom->loop}};
      memset(attempt.fit.operands, NO_INSTRUCTION, sizeof attempt.fit.operands);
      if (fits(finder, &attempt, number) && attempt.inner_count > best.inner_count) best = attempt;
    }
  return best;
}

const Fit *fit_idioms(Arena *arena, const Stage *stage, const Loops *loops, const int *users) {
  const Finder finder = {stage->instructions, users};
  Fit *found = ARENA_NEW(arena, Fit, stage->instruction_count);
  for (int i = stage->instruction_count - 1; i >= 0; i--) {
    if (!users[i] || found[i].absorbed || stage->instructions[i].kind != INSTRUCTION_PRIMITIVE)
      continue;
    const Attempt best = best_idiom(&finder, loops, i);
    found[i] = best.fit;
    for (int j = 1; j < best.inner_count; j++) found[best.inner[j]].absorbed = true;
  }
  return found;
}
