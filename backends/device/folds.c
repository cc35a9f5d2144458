#include "backends/device/folds.h"

/* The chunks that a thread of the quick body works on. */
static int chunks_of(const Writer *writer) {
  const Body *quick = &writer->form->quick;
  return quick->batch && quick->axis < writer->form->rank ? quick->batch : 1;
}

static int totals_of(const Writer *writer) {
  return chunks_of(writer) * writer->form->own_lanes;
}

static void declare_totals(Writer *writer, int number) {
  const Instruction *fold = &writer->stage->instructions[number];
  const char *type = emit_type(fold->dtype);
  const Scalar identity = dtype_is(fold->dtype, KIND_FLOAT)
                              ? fold->primitive == PRIMITIVE_MULTIPLY
                              : primitive_identity(fold->primitive, fold->dtype);
  WRITE(writer, "%s total%d[%d];\n", type, number, totals_of(writer));
  open_loop(writer, "j", totals_of(writer));
  WRITE(writer, "total%d[j] = (%s)0x%llxU;\n}\n", number, type, (unsigned long long)identity);
}

/* The upper half of a chunk's lanes is folded into the lower, and so on. */
static void join_lanes(Writer *writer, int number) {
  const char *type = emit_type(writer->stage->instructions[number].dtype);
  const char *total = FORMAT(writer, "total%d[j]", number);
  open_loop(writer, "j", totals_of(writer));
  for (int half = writer->form->sharers / 2; half; half /= 2)
    WRITE(writer, "%s = %s;\n", total,
          folded(writer, number, total, FORMAT(writer, "PARTNERS(%s, %s, %d)", type, total, half)));
  WRITE(writer, "}\n");
  for (int half = writer->form->own_lanes / 2; half; half /= 2) {
    open_loop(writer, "j", half);
    WRITE(writer, "%s = %s;\n}\n", total,
          folded(writer, number, total, FORMAT(writer, "total%d[j + %d]", number, half)));
  }
}

static void name_total(Writer *writer, int number) {
  WRITE(writer, "const %s v%d = total%d[j];\n",
        emit_type(writer->stage->instructions[number].dtype), number, number);
}

static void for_each_total(Writer *writer, void (*write)(Writer *, int)) {
  for (int i = 0; i < writer->stage->total_count; i++)
    write(writer, writer->stage->first_total + i);
}

static void store_chunk(Writer *writer, const Store *store) {
  const int access = store->access;
  const char *offset = FORMAT(writer, "%s + j * W[%d]", offset_of_batch(writer, access),
                              stride_word(writer->form, access, writer->form->rank - 1));
  for (int lane = 0; lane < writer->stage->accesses[access].lanes; lane++)
    WRITE(writer, "%s[%d] = v%d;\n",
          pointer_into(writer, access, scalar_type(writer, access), offset), lane,
          store->values[lane]);
}

static void write_epilogue(Writer *writer) {
  const Stage *stage = writer->stage;
  open_loop(writer, "j", chunks_of(writer));
  WRITE(writer, "const int32_t i%d = chunk;\nif (id < COUNT && sharer == 0 && j < chunks) {\n",
        writer->form->rank);
  for_each_total(writer, name_total);
  write_instructions(writer, stage->first_total + stage->total_count, stage->instruction_count);
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
    if (store->kind == STORE_FOLD) store_chunk(writer, store);
  WRITE(writer, "}}\n");
}

static int batch_along_fold(const Writer *writer) {
  return batch_has_totals(writer) ? 1 : writer->body->batch;
}

/* The neighbours in a chunk that go to one thread. */
static int run_along_fold(const Writer *writer) {
  return (int)max64(batch_along_fold(writer), writer->form->own_lanes);
}

/* Goes on from `position` to `stop`, while a turn has any batch if `guarded`, and otherwise all. */
static void write_turns(Writer *writer, bool guarded) {
  const int axis = writer->form->rank, run = run_along_fold(writer);
  const int batches = run / batch_along_fold(writer), runs = writer->body->spread / batches;
  const int step = writer->form->sharers * run;
  WRITE(writer, "%sfor (; position + %d < stop; position += %d) {\n", writer->keep_rolled,
        guarded ? 0 : (runs - 1) * step, runs * step);
  writer->whereabouts =
      FORMAT(writer, "const int32_t i%d = position + u / %d * %d + u %% %d;\n%s", axis, batches,
             step, batches, guarded ? FORMAT(writer, "if (i%d < stop)", axis) : "");
  writer->steps = FORMAT(writer, "u / %d * %d", batches, step), writer->stepping_axis = axis;
  write_body(writer);
  writer->steps = nullptr;
  WRITE(writer, "}\n");
}

/* From `done` to `stop`. Runs go round the threads, counting from the start of the chunk. */
static void write_stretch(Writer *writer) {
  const Body *body = writer->body;
  const int run = run_along_fold(writer);
  Body last_turns = *body;
  last_turns.spread = (int)min64(body->spread, MOST_GUARDED_SPREAD);
  WRITE(writer, "int32_t position = done + ((sharer - (done - first) / %d) & %d) * %d;\n", run,
        writer->form->sharers - 1, run);
  if (last_turns.spread < body->spread) write_turns(writer, false);
  writer->body = &last_turns;
  write_turns(writer, true);
  writer->body = body;
}

/* The quick body takes whole batches, and the general one the rest. */
static void write_chunk(Writer *writer) {
  WRITE(writer, "int32_t done = first;\n");
  writer->body = &writer->form->quick;
  if (writer->body->batch) {
    const int batch = batch_along_fold(writer);
    WRITE(writer,
          "if (QUICK) {\nconst int32_t spared = W[%d] && end - first >= %d ? %d : 0;\n"
          "const int32_t stop = first + (end - first - spared) / %d * %d;\n",
          WORD_SKEWED, SKEWED_WORD, SKEWED_WORD, batch, batch);
    write_stretch(writer);
    WRITE(writer, "done = stop;\n}\n");
  }
  writer->body = &writer->form->general;
  WRITE(writer, "const int32_t stop = end;\n");
  write_stretch(writer);
}

/* A thread shares one chunk, or a batch of them, and takes the elements of its lanes in order. */
void write_fold(Writer *writer) {
  const Form *form = writer->form;
  const char *scales[MAX_RANK] = {};
  scales[form->rank - 1] = " * chunks";
  WRITE(writer,
        "const int32_t id = group * GROUP_SIZE + thread, sharer = id %% %d;\n"
        "const int32_t chunks = QUICK ? %d : 1;\n%s",
        form->sharers, chunks_of(writer),
        coordinates_of(writer, FORMAT(writer, "id / %d", form->sharers), scales, NO_AXIS));
  WRITE(writer,
        "const int32_t chunk = rest, first = id < COUNT ? chunk * PIECE : 0;\n"
        "const int32_t end = id < COUNT ? end_of_piece(first, PIECE, W[%d]) : 0;\n",
        axis_word(form->rank, AXIS_EXTENT));
  for_each_total(writer, declare_totals);
  write_chunk(writer);
  for_each_total(writer, join_lanes);
  write_epilogue(writer);
}
