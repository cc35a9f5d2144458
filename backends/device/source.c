/* In a kernel, W is the arguments, `i2` a coordinate, `at3` where an access stands, `r3` its
 * records in registers, and `total3` its running total. */
#include "backends/device/source.h"

#include <string.h>

typedef struct Writer {
  Text text;
  const Form *form;
  const Stage *stage;
  const DeviceDialect *dialect;
  const char *unroll;
} Writer;

#define WRITE(writer, ...) text_printf(&(writer)->text, __VA_ARGS__)

static int stride_word(const Writer *writer, int access, int axis) {
  return writer->form->access_words[access] + 1 + axis;
}

static const char *scalar_type(const Writer *writer, int access) {
  return emit_type(writer->stage->accesses[access].array->scalar);
}

/* ---- Where a thread stands ------------------------------------------------------------------- */

/* Takes `rest` apart. In a fold, what is left of it numbers the chunk. */
static void write_coordinates(Writer *writer) {
  const Form *form = writer->form;
  const int last = form->rank - 1;
  for (int axis = last; axis >= 0; axis--) {
    const int batch = axis == last ? form->batch : 1;
    if (axis == 0 && form->axes == form->rank) {
      WRITE(writer, "const uint32_t i0 = rest * %d;\n", batch);
      break;
    }
    WRITE(writer, "const uint32_t n%d = ((uint32_t)W[%d] + %d) / %d;\n", axis, WORD_EXTENTS + axis,
          batch - 1, batch);
    WRITE(writer, "const uint32_t i%d = rest %% n%d * %d; rest /= n%d;\n", axis, axis, batch, axis);
  }
  if (form->batch > 1)
    WRITE(writer, "const uint32_t left = (uint32_t)W[%d] - i%d;\n", WORD_EXTENTS + last, last);
}

static void write_place(Writer *writer, int access, const char *along_fold) {
  const Form *form = writer->form;
  WRITE(writer, "const int64_t at%d = W[%d]", access, form->access_words[access]);
  for (int axis = 0; axis < form->rank; axis++)
    WRITE(writer, " + i%d * W[%d]", axis, stride_word(writer, access, axis));
  if (form->axes > form->rank)
    WRITE(writer, " + %s * W[%d]", along_fold, stride_word(writer, access, form->rank));
  WRITE(writer, ";\n");
}

/* ---- Records --------------------------------------------------------------------------------- */

/* The widest access that moves a batch of records in whole pieces; 0 if scalars do as well. */
static int wide_bytes(const Writer *writer, int number) {
  const Access *access = &writer->stage->accesses[number];
  const int bytes = (int)gcd64((int64_t)writer->form->batch * access->size, 16);
  return bytes >= 4 && bytes > dtype_size(access->array->scalar) ? bytes : 0;
}

static const char *wide_type(int bytes) {
  return bytes == 16 ? "Bytes16" : bytes == 8 ? "Bytes8" : "uint32_t";
}

static void declare_records(Writer *writer, int number) {
  const Access *access = &writer->stage->accesses[number];
  const int batch = writer->form->batch, wide = wide_bytes(writer, number);
  WRITE(writer, "union { %s lanes[%d];", scalar_type(writer, number), batch * access->lanes);
  if (wide) WRITE(writer, " %s wide[%d];", wide_type(wide), batch * access->size / wide);
  WRITE(writer, " } r%d;\n", number);
}

static void write_move(Writer *writer, bool storing, const char *registers, const char *memory) {
  WRITE(writer, "  %s = %s;\n", storing ? memory : registers, storing ? registers : memory);
}

static void write_wide_moves(Writer *writer, int number, int wide, int step_word) {
  const int batch = writer->form->batch, size = writer->stage->accesses[number].size;
  Arena *arena = writer->text.arena;
  WRITE(writer, "if ((uint64_t)(memory + at%d) %% %d == 0", number, wide);
  if (batch > 1) WRITE(writer, " && left >= %d && W[%d] == %d", batch, step_word, size);
  WRITE(writer, ") {\n");
  for (int i = 0; i < batch * size / wide; i++)
    write_move(writer, number >= writer->stage->load_count,
               arena_printf(arena, "r%d.wide[%d]", number, i),
               arena_printf(arena, "AT(%s, at%d)[%d]", wide_type(wide), number, i));
  WRITE(writer, "} else\n");
}

/* Opens a block for element `j` of the batch, which lies `k` steps on. Past the end of a row the
 * first element stands in, so nothing needs a guard. */
static void open_batch(Writer *writer) {
  const int batch = writer->form->batch;
  if (batch == 1)
    WRITE(writer, "{ const uint32_t j = 0, k = 0;\n");
  else
    WRITE(writer, "%sfor (uint32_t j = 0; j < %d; j++) { const uint32_t k = j < left ? j : 0;\n",
          writer->unroll, batch);
}

/* Loads or stores a batch of records. */
static void write_moves(Writer *writer, int number) {
  const int lanes = writer->stage->accesses[number].lanes, wide = wide_bytes(writer, number);
  const int step_word = stride_word(writer, number, writer->form->rank - 1);
  Arena *arena = writer->text.arena;
  if (wide) write_wide_moves(writer, number, wide, step_word);
  open_batch(writer);
  for (int lane = 0; lane < lanes; lane++)
    write_move(writer, number >= writer->stage->load_count,
               arena_printf(arena, "r%d.lanes[j * %d + %d]", number, lanes, lane),
               arena_printf(arena, "AT(%s, at%d + k * W[%d])[%d]", scalar_type(writer, number),
                            number, step_word, lane));
  WRITE(writer, "}\n");
}

/* ---- Instructions ---------------------------------------------------------------------------- */

static void write_load(Writer *writer, const Instruction *load) {
  const int number = load->access, last = writer->form->rank - 1;
  const Access *access = &writer->stage->accesses[number];
  if (!access->array)
    WRITE(writer, "at%d + k * W[%d]", number, stride_word(writer, number, last));
  else if (load->kind == INSTRUCTION_LOAD)
    WRITE(writer, "r%d.lanes[j * %d + %d]", number, access->lanes, load->lane);
  else
    WRITE(writer, "AT(%s, at%d + k * W[%d] + v%d * W[%d])[%d]", scalar_type(writer, number), number,
          stride_word(writer, number, last), load->operands[0],
          stride_word(writer, number, writer->form->axes), load->lane);
}

static void write_instruction(Writer *writer, int number) {
  const Instruction *instruction = &writer->stage->instructions[number];
  const DeviceDialect *dialect = writer->dialect;
  const char *type = emit_type(instruction->dtype);
  const int word = writer->form->constant_words[number];
  if (word != UNUSED) {
    WRITE(writer, "const %s v%d = %s(W[%d]);\n", type, number,
          instruction->dtype == GRAPHRUN_FLOAT32   ? "float_from_bits"
          : instruction->dtype == GRAPHRUN_FLOAT64 ? "double_from_bits"
                                                   : "",
          word);
  } else if (instruction->kind == INSTRUCTION_LOAD || instruction->kind == INSTRUCTION_GATHER) {
    WRITE(writer, "const %s v%d = ", type, number);
    write_load(writer, instruction);
    WRITE(writer, ";\n");
  } else if (!dialect->statement || !dialect->statement(&writer->text, writer->stage, number)) {
    emit_statement(&writer->text, writer->stage, number);
  }
}

static const char *fold_function(const Writer *writer, const Store *store) {
  return arena_printf(writer->text.arena, "%s_%s", primitive_table[store->fold].name,
                      emit_type(writer->stage->instructions[store->values[0]].dtype));
}

static void write_result(Writer *writer, const Store *store) {
  const int number = store->access, lanes = writer->stage->accesses[number].lanes;
  if (store->kind == STORE_FOLD) {
    WRITE(writer, "total%d = %s(total%d, v%d, 0);\n", number, fold_function(writer, store), number,
          store->values[0]);
    return;
  }
  for (int lane = 0; lane < lanes; lane++)
    WRITE(writer, "r%d.lanes[j * %d + %d] = v%d;\n", number, lanes, lane, store->values[lane]);
  if (store->kind == STORE_EXTRACT) WRITE(writer, "keep = v%d;\n", store->mask);
}

static void write_operands(Writer *writer) {
  const Stage *stage = writer->stage;
  for (int i = 0; i < stage->access_count; i++) {
    const Store *store = store_at(stage, i);
    if (writer->form->access_words[i] == UNUSED || (store && store->kind != STORE_ELEMENTS))
      continue;
    write_place(writer, i, "position");
    if (!stage->accesses[i].array || access_is_indexed(stage, i)) continue;
    declare_records(writer, i);
    if (!store) write_moves(writer, i);
  }
}

/* One batch. It loads all before it stores any, so a store may overwrite an input. */
static void write_batch(Writer *writer) {
  const Stage *stage = writer->stage;
  write_operands(writer);
  open_batch(writer);
  for (int i = 0; i < stage->instruction_count; i++)
    if (stage->instructions[i].needed) write_instruction(writer, i);
  if (stage->fault != NO_INSTRUCTION) WRITE(writer, "fault |= v%d;\n", stage->fault);
  for (int i = 0; i < stage->store_count; i++) write_result(writer, &stage->stores[i]);
  WRITE(writer, "}\n");
  if (writer->form->rehearses)
    WRITE(writer, "if (W[%d] && !CONTROL[%d]) ", WORD_STORING, CONTROL_FAULT);
  WRITE(writer, "{\n");
  for (int i = stage->load_count; i < stage->access_count; i++)
    if (access_stores(stage, i, STORE_ELEMENTS)) write_moves(writer, i);
  WRITE(writer, "}\n");
}

/* ---- The three kinds of kernel --------------------------------------------------------------- */

static void write_map(Writer *writer) {
  WRITE(writer, "uint32_t rest = group * GROUP_SIZE + thread;\n");
  WRITE(writer, "if (rest >= (uint32_t)W[%d]) return;\n", WORD_THREADS);
  write_coordinates(writer);
  write_batch(writer);
}

/* The first thread of a chunk folds the upper half of its lanes into the lower, and so on. */
static void write_lanes_fold(Writer *writer, const Store *store) {
  const char *type = scalar_type(writer, store->access), *barrier = writer->dialect->barrier;
  const int lanes = writer->form->lanes;
  WRITE(writer, "%s %s *lanes = (%s %s *)exchange + thread;\n", writer->dialect->local, type,
        writer->dialect->local, type);
  WRITE(writer, "%s; lanes[0] = total%d; %s;\n", barrier, store->access, barrier);
  WRITE(writer,
        "if (lane == 0) {\n"
        "  for (int upper = %d; upper; upper /= 2)\n"
        "    for (int i = 0; i < upper; i++) lanes[i] = %s(lanes[i], lanes[upper + i], 0);\n"
        "  total%d = lanes[0];\n"
        "}\n",
        lanes / 2, fold_function(writer, store), store->access);
}

static void write_total(Writer *writer, const Store *store) {
  WRITE(writer, "{\n");
  if (writer->form->lanes > 1) write_lanes_fold(writer, store);
  write_place(writer, store->access, "rest");
  WRITE(writer, "if (busy && lane == 0) *AT(%s, at%d) = total%d;\n}\n",
        scalar_type(writer, store->access), store->access, store->access);
}

static void declare_total(Writer *writer, const Store *store) {
  const Dtype dtype = writer->stage->accesses[store->access].array->scalar;
  const Scalar identity = dtype_is(dtype, KIND_FLOAT) ? store->fold == PRIMITIVE_MULTIPLY
                                                      : primitive_identity(store->fold, dtype);
  WRITE(writer, "%s total%d = (%s)0x%llxU;\n", emit_type(dtype), store->access, emit_type(dtype),
        (unsigned long long)identity);
}

/* A thread is one lane of one chunk, and takes its elements in order. */
static void write_fold(Writer *writer) {
  const Stage *stage = writer->stage;
  const int lanes = writer->form->lanes, extent = WORD_EXTENTS + writer->form->rank;
  if (lanes > 1) WRITE(writer, "%s uint64_t exchange[GROUP_SIZE];\n", writer->dialect->shared);
  WRITE(writer,
        "const uint32_t id = group * GROUP_SIZE + thread, lane = id %% %d;\n"
        "const Bool busy = id < (uint32_t)W[%d];\n"
        "uint32_t rest = id / %d;\n",
        lanes, WORD_THREADS, lanes);
  write_coordinates(writer);
  for (int i = stage->load_count; i < stage->access_count; i++)
    if (access_stores(stage, i, STORE_FOLD)) declare_total(writer, store_at(stage, i));
  WRITE(writer,
        "const uint32_t first = rest * (uint32_t)W[%d], next = first + (uint32_t)W[%d];\n"
        "const uint32_t end = !busy ? 0 : next < (uint32_t)W[%d] ? next : (uint32_t)W[%d];\n"
        "for (uint32_t position = first + lane; position < end; position += %d) {\n",
        WORD_PIECE, WORD_PIECE, extent, extent, lanes);
  write_batch(writer);
  WRITE(writer, "}\n");
  for (int i = stage->load_count; i < stage->access_count; i++)
    if (access_stores(stage, i, STORE_FOLD)) write_total(writer, store_at(stage, i));
}

static void write_kept_record(Writer *writer, int number) {
  WRITE(writer,
        "uint32_t kept;\n"
        "const uint32_t place = placed + count_before(keep, exchange, &kept);\n"
        "placed += kept;\n"
        "if (keep && W[%d]) {\n"
        "const int64_t at%d = W[%d] + place * W[%d];\n",
        WORD_STORING, number, writer->form->access_words[number],
        stride_word(writer, number, writer->form->axes));
  write_moves(writer, number);
  WRITE(writer, "}\n");
}

/* Each group has a piece of the window. A first launch counts what each keeps, and so tells the
 * second where each starts. */
static void write_extract(Writer *writer) {
  const int number = writer->stage->stores[0].access;
  WRITE(writer,
        "%s uint32_t exchange[GROUP_SIZE], start;\n"
        "if (thread == 0) {\n"
        "  uint32_t before = W[%d] ? CONTROL[%d] : 0;\n"
        "  for (uint32_t g = 0; W[%d] && g < group; g++) before += CONTROL[%d + g];\n"
        "  start = before;\n"
        "}\n"
        "%s;\n",
        writer->dialect->shared, WORD_STORING, CONTROL_EXTRACTED_BEFORE, WORD_STORING,
        CONTROL_COUNTS, writer->dialect->barrier);
  WRITE(writer,
        "const uint32_t piece = (uint32_t)W[%d], all = (uint32_t)W[%d], first = group * piece;\n"
        "const uint32_t end = all - first < piece ? all : first + piece;\n"
        "uint32_t placed = start;\n"
        "for (uint32_t row = first; row < end; row += GROUP_SIZE) {\n"
        "uint32_t rest = row + thread;\n"
        "Bool keep = 0;\n",
        WORD_PIECE, WORD_THREADS);
  declare_records(writer, number);
  WRITE(writer, "if (rest < end) {\n");
  write_coordinates(writer);
  write_batch(writer);
  WRITE(writer, "}\n");
  write_kept_record(writer, number);
  WRITE(writer,
        "}\n"
        "if (thread == 0 && !W[%d]) CONTROL[%d + group] = placed;\n"
        "if (thread == 0 && !W[%d] && group == 0) CONTROL[%d] = CONTROL[%d];\n"
        "if (thread == 0 && W[%d] && end == all) CONTROL[%d] = placed;\n",
        WORD_STORING, CONTROL_COUNTS, WORD_STORING, CONTROL_EXTRACTED_BEFORE, CONTROL_EXTRACTED,
        WORD_STORING, CONTROL_EXTRACTED);
}

/* ---- The whole ------------------------------------------------------------------------------- */

/* The emitter is shown each fold as one more instruction, so that it defines its formula too. */
static void write_prelude(Writer *writer) {
  const Stage *stage = writer->stage;
  Stage extended = *stage;
  extended.instructions =
      ARENA_NEW(writer->text.arena, Instruction, stage->instruction_count + stage->store_count);
  memcpy(extended.instructions, stage->instructions,
         (size_t)stage->instruction_count * sizeof(Instruction));
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
    extended.instructions[extended.instruction_count++] =
        (Instruction){INSTRUCTION_PRIMITIVE,
                      store->fold,
                      stage->instructions[store->values[0]].dtype,
                      {store->values[0]},
                      .needed = store->kind == STORE_FOLD};
  emit_prelude(&writer->text, &writer->dialect->base, &extended);
}

static void write_signature(Writer *writer) {
  const DeviceDialect *dialect = writer->dialect;
  const bool in_memory = writer->form->words_in_memory;
  WRITE(writer,
        "typedef struct { int64_t words[%d]; } Arguments;\n"
        "#define AT(Type, offset) ((%s Type *)(memory + (offset)))\n"
        "#define W %s\n"
        "#define CONTROL AT(uint32_t, W[%d])\n"
        "%s void " KERNEL_NAME "(%s char *memory, const Arguments arguments) {\n"
        "const uint32_t group = %s, thread = %s;\n"
        "Bool fault = 0;\n",
        in_memory ? 1 : writer->form->word_count, dialect->global,
        in_memory ? "AT(const int64_t, arguments.words[0])" : "arguments.words", WORD_CONTROL,
        dialect->kernel, dialect->global, dialect->group, dialect->thread);
}

Text kernel_source(Arena *arena, const Form *form, const Device *device) {
  const Stage *stage = form->stage;
  /* A GPU keeps a batch in registers only if its loops are unrolled. */
  Writer writer = {
      {arena}, form, stage, device->driver->dialect, device->is_cpu ? "" : "#pragma unroll\n"};
  WRITE(&writer, "#define GROUP_SIZE %d\n", device->group_size);
  write_prelude(&writer);
  write_signature(&writer);
  if (stage_extracts(stage))
    write_extract(&writer);
  else if (stage->fold_axis != NO_AXIS)
    write_fold(&writer);
  else
    write_map(&writer);
  WRITE(&writer, "if (fault) CONTROL[%d] = 1;\n}\n", CONTROL_FAULT);
  return writer.text;
}
