/* Finds an op by name, and binds a call's arguments to its parameters. */
#include <string.h>

#include "core/spelling.h"
#include "ops/expansion.h"

static const OpGroup groups[] = {
    {"arithmetic", arithmetic_ops},
    {"comparison", comparison_ops},
    {"bits", bit_ops},
    {"complex", complex_ops},
    {"maths", maths_ops},
    {"choice", choice_ops},
    {"shape", view_ops},
    {"shape", assembly_ops},
    {"reduction", reduction_ops},
};

const Op *op_at(size_t index, const char **group) {
  for (int i = 0; i < COUNT_OF(groups); i++)
    for (const Op *op = groups[i].ops; op->name; op++)
      if (index-- == 0) {
        *group = groups[i].name;
        return op;
      }
  return nullptr;
}

static bool has_word(const char *words, const char *word) {
  for (size_t length; words && *words; words += length + (words[length] == ' ')) {
    length = strcspn(words, " ");
    if (strncmp(words, word, length) == 0 && word[length] == '\0') return true;
  }
  return false;
}

[[noreturn]] static void refuse_name(const Call *call, const char *name) {
  Spelling spelling = {.word = name};
  for (int i = 0; i < COUNT_OF(groups); i++)
    for (const Op *op = groups[i].ops; op->name; op++) {
      spelling_offer(&spelling, op->name);
      if (op->aliases) spelling_offer_words(&spelling, op->aliases);
    }
  for (int dtype = GRAPHRUN_BOOL; dtype < DTYPE_COUNT; dtype++)
    spelling_offer(&spelling, dtype_name((Dtype)dtype));
  refuse(call, "unknown op '%s'%s", name, spelling_hint(&spelling).text);
}

static const Op *find_op(const Call *call, const char *name) {
  for (int by_alias = 0; by_alias < 2; by_alias++)
    for (int i = 0; i < COUNT_OF(groups); i++)
      for (const Op *op = groups[i].ops; op->name; op++)
        if (by_alias ? has_word(op->aliases, name) : *op->name == *name && !strcmp(op->name, name))
          return op;
  refuse_name(call, name);
}

typedef struct Signature {
  const char *names[MAX_PARAMETERS];
  size_t lengths[MAX_PARAMETERS];
  int count, required, positional;
} Signature;

static Signature read_signature(const char *text) {
  Signature signature = {};
  for (bool by_keyword = false; *text; text += strcspn(text, ","), text += strspn(text, ", ")) {
    by_keyword |= *text == '*';
    if (*text == '*') continue;
    const size_t length = strcspn(text, ",=");
    signature.names[signature.count] = text;
    signature.lengths[signature.count++] = length;
    signature.required += text[length] != '=';
    signature.positional += !by_keyword;
  }
  return signature;
}

static int keyword_position(const Call *call, const Signature *signature, const char *keyword) {
  for (int i = 0; i < signature->count; i++)
    if (strlen(keyword) == signature->lengths[i] &&
        strncmp(keyword, signature->names[i], signature->lengths[i]) == 0)
      return i;
  refuse(call, "%s(%s) has no argument '%s'", call->op->name, call->op->parameters, keyword);
}

[[noreturn]] static void refuse_count(const Call *call, const Signature *signature, int count) {
  const char *name = call->op->name;
  if (count > signature->positional && (!strcmp(name, "max") || !strcmp(name, "min")))
    refuse(call,
           "%s reduces one tensor, as in %s(x, axis=0); to compare two values, write %simum(a, b)",
           name, name, name);
  if (count > signature->positional && signature->positional < signature->count)
    refuse(call, "an axis is always written with its keyword, as in %s(x, axis=0)", name);
  refuse(call, "%s(%s) was given %d argument%s", name, call->op->parameters, count,
         count == 1 ? "" : "s");
}

static void bind_arguments(Call *call, const Operand *args, const char *const *keywords,
                           int count) {
  const Signature signature = read_signature(call->op->parameters);
  for (int i = 0; i < count; i++) {
    const char *keyword = keywords ? keywords[i] : nullptr;
    if (!keyword && i >= signature.positional) refuse_count(call, &signature, count);
    const int position = keyword ? keyword_position(call, &signature, keyword) : i;
    if (call->given >> position & 1)
      refuse(call, "%s was given '%.*s' twice", call->op->name, (int)signature.lengths[position],
             signature.names[position]);
    call->given |= 1U << position;
    call->args[position] = args[i];
  }
  if (~call->given & ((1U << signature.required) - 1)) refuse_count(call, &signature, count);
  call->arg_count = signature.count;
}

static bool takes_only_literals(const Call *call) {
  for (int i = 0; i < call->arg_count; i++)
    if (call->args[i].kind != OPERAND_NUMBER && call->args[i].kind != OPERAND_NONE) return false;
  return true;
}

static Operand lower_call(Call *call) {
  return call->op->lower ? call->op->lower(call) : lower_elementwise(call);
}

/* A function of literals stays a literal. */
static Operand lower_literals(Call *call) {
  Number exact;
  if (literal_arithmetic(call, &exact)) return operand_of_number(exact);
  const Operand result = lower_call(call);
  const Tensor *tensor = &result.tensor;
  if (result.kind != OPERAND_TENSOR || tensor->shape->rank > 0) return result;
  if (tensor->fault != VALUE_FALSE)
    refuse(call, "%s of these literals overflows or divides by zero", call->op->name);
  return operand_of_number(tensor_number(call->program, *tensor));
}

Operand op_apply(Program *program, Overflow overflow, const char *name, const Operand *args,
                 const char *const *keywords, int count) {
  Call call = {program, overflow, .fault = VALUE_FALSE};
  const Dtype cast = dtype_named(name);
  if (cast) {
    if (count != 1) refuse(&call, "%s(x) was given %d arguments", name, count);
    const Operand both[] = {args[0], {OPERAND_DTYPE, .dtype = cast}};
    return op_apply(program, overflow, "astype", both, nullptr, 2);
  }
  call.op = find_op(&call, name);
  bind_arguments(&call, args, keywords, count);
  return takes_only_literals(&call) ? lower_literals(&call) : lower_call(&call);
}
