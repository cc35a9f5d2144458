#include "backends/device/source.h"

#include <string.h>

#include "backends/device/needs.h"
#include "backends/device/writer.h"

enum { MOST_INLINE_ROUTINES = 8 }; /* inline, 128 sines take three seconds to build */

/* Neither may hold a barrier, since PoCL miscompiles one that is under a condition. */
static void write_both_bodies(Writer *writer, void (*write)(Writer *)) {
  if (writer->form->quick.batch) {
    writer->body = &writer->form->quick;
    WRITE(writer, "if (group < QUICK) {\n");
    write(writer);
    WRITE(writer, "} else ");
  }
  writer->body = &writer->form->general;
  WRITE(writer, "{\n");
  write(writer);
  WRITE(writer, "}\n");
}

/* ---- Maps ------------------------------------------------------------------------------------ */

static const char *numbered(Writer *writer, const char *number) {
  return FORMAT(writer, "const int32_t e = %s;\n%s", number,
                coordinates_of(writer, "e", NULL, NO_AXIS));
}

/* A group's threads lie side by side, and each one's batches a whole group apart. */
static void write_run(Writer *writer, const char *first, const char *guard) {
  const Body *body = writer->body;
  WRITE(writer, "const int32_t first = %s + thread * %d;\n", first, body->batch);
  const char *number = FORMAT(writer, "first + u * GROUP_SIZE * %d", body->batch);
  writer->whereabouts = FORMAT(writer, "%s%s", numbered(writer, number), guard);
  write_body(writer);
}

static void write_tile(Writer *writer) {
  const Body *body = writer->body;
  const Tile *tile = &body->tile;
  const char *scales[MAX_RANK] = {0};
  scales[body->axis] =
      FORMAT(writer, " * %d + thread %% %d * %d + u * %d", tile_width(body), tile->columns,
             body->batch, tile->is_band ? 0 : tile->columns * body->batch);
  scales[tile->axis] = FORMAT(writer, " * %d + thread / %d + u * %d",
                              tile_height(writer->form, body), tile->columns, tile->is_band);
  writer->whereabouts = FORMAT(
      writer, "%sif (i%d < (int32_t)W[%d] && i%d < (int32_t)W[%d])",
      coordinates_of(writer, "group", scales, tile->is_band ? tile->axis : NO_AXIS), body->axis,
      axis_word(body->axis, AXIS_EXTENT), tile->axis, axis_word(tile->axis, AXIS_EXTENT));
  write_body(writer);
}

/* A warp has a run of bits. Its first threads each keep the word of one vote, and store it. */
static void write_ballot(Writer *writer) {
  const Ballot *ballot = &writer->form->ballot;
  const int votes = ballot->body.spread;
  writer->stage = ballot->stage, writer->body = &ballot->body, writer->mask = ballot->bit;
  WRITE(writer, "const int64_t first = (int64_t)TEAM * %d;\n", votes);
  writer->whereabouts = "const int64_t e = (first + u) * TEAM_SIZE + MEMBER;";
  write_body(writer);
  WRITE(writer, "uint32_t word = 0;\n");
  open_loop(writer, "u", votes);
  WRITE(writer, "const uint32_t votes = vote(keep[u]);\nif (MEMBER == u) word = votes;\n}\n");
  WRITE(writer, "if (MEMBER < %d) %s[first + MEMBER] = %s(word);\n", votes,
        pointer_into(writer, writer->form->stage->load_count, "uint32_t", "0"),
        ballot->big_endian ? "mirror_bytes" : "");
  writer->stage = writer->form->stage, writer->mask = NO_INSTRUCTION;
}

static void write_map(Writer *writer) {
  const Form *form = writer->form;
  if (writer->body == &form->general)
    write_run(writer,
              FORMAT(writer, "QUICK * %d + (group - QUICK) * %d", quick_elements(form),
                     body_elements(form, &form->general)),
              "if (e < COUNT)");
  else if (form->ballot.stage)
    write_ballot(writer);
  else if (form->quick.tile.axis != NO_AXIS)
    write_tile(writer);
  else
    write_run(writer, FORMAT(writer, "group * %d", quick_elements(form)), "");
}

/* ---- Folds ----------------------------------------------------------------------------------- */

/* Of each store, in a thread of the quick body. */
static int totals_of(const Writer *writer) {
  const Body *quick = &writer->form->quick;
  return quick->batch && quick->axis < writer->form->rank ? quick->batch : 1;
}

static void declare_totals(Writer *writer, const Store *store) {
  const Dtype dtype = writer->stage->accesses[store->access].array->scalar;
  const Scalar identity = dtype_is(dtype, KIND_FLOAT) ? store->fold == PRIMITIVE_MULTIPLY
                                                      : primitive_identity(store->fold, dtype);
  WRITE(writer, "%s total%d[%d];\n", emit_type(dtype), store->access, totals_of(writer));
  open_loop(writer, "j", totals_of(writer));
  WRITE(writer, "total%d[j] = (%s)0x%llxU;\n}\n", store->access, emit_type(dtype),
        (unsigned long long)identity);
}

/* The upper half of a chunk's lanes is folded into the lower, and so on. */
static void write_totals(Writer *writer, const Store *store) {
  const char *type = scalar_type(writer, store->access);
  const char *offset = FORMAT(writer, "%s + j * W[%d]", offset_of_batch(writer, store->access),
                              stride_word(writer->form, store->access, writer->form->rank - 1));
  open_loop(writer, "j", totals_of(writer));
  WRITE(writer, "const int32_t i%d = chunk;\n%s total = total%d[j];\n", writer->form->rank, type,
        store->access);
  for (int half = writer->form->lanes / 2; half; half /= 2)
    WRITE(writer, "total = %s;\n",
          folded(writer, store, "total", FORMAT(writer, "PARTNERS(%s, total, %d)", type, half)));
  WRITE(writer, "if (id < COUNT && lane == 0 && j < totals) *%s = total;\n}\n",
        pointer_into(writer, store->access, type, offset));
}

static void for_each_fold(Writer *writer, void (*write)(Writer *, const Store *)) {
  const Stage *stage = writer->stage;
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
    if (store->kind == STORE_FOLD) write(writer, store);
}

static int batch_along_fold(const Writer *writer) {
  return batch_has_totals(writer) ? 1 : writer->body->batch;
}

/* Goes on from `position`, while a turn has any batch if `guarded`, and otherwise all. */
static void write_turns(Writer *writer, bool guarded) {
  const int axis = writer->form->rank, spread = writer->body->spread;
  const int step = writer->form->lanes * batch_along_fold(writer);
  WRITE(writer, "%sfor (; position + %d < end; position += %d) {\n",
        *writer->unroll ? "#pragma unroll 1\n" : "", guarded ? 0 : (spread - 1) * step,
        spread * step);
  writer->whereabouts = FORMAT(writer, "const int32_t i%d = position + u * %d;\n%s", axis, step,
                               guarded ? FORMAT(writer, "if (i%d < end)", axis) : "");
  write_body(writer);
  WRITE(writer, "}\n");
}

static void write_chunk(Writer *writer) {
  const Body *body = writer->body;
  Body last_turns = *body;
  last_turns.spread = (int)min64(body->spread, MOST_GUARDED_SPREAD);
  WRITE(writer, "int32_t position = first + lane * %d;\n", batch_along_fold(writer));
  if (last_turns.spread < body->spread) write_turns(writer, false);
  writer->body = &last_turns;
  write_turns(writer, true);
  writer->body = body;
}

/* A thread is one lane of one chunk, or of a batch of them, and takes its elements in order. */
static void write_fold(Writer *writer) {
  const Form *form = writer->form;
  const char *scales[MAX_RANK] = {0};
  scales[form->rank - 1] = " * totals";
  WRITE(writer,
        "const int32_t id = group * GROUP_SIZE + thread, lane = id %% %d;\n"
        "const int32_t totals = QUICK ? %d : 1;\n%s",
        form->lanes, totals_of(writer),
        coordinates_of(writer, FORMAT(writer, "id / %d", form->lanes), scales, NO_AXIS));
  WRITE(writer,
        "const int32_t chunk = rest, first = id < COUNT ? chunk * PIECE : 0;\n"
        "const int32_t end = id < COUNT ? end_of_piece(first, PIECE, W[%d]) : 0;\n",
        axis_word(form->rank, AXIS_EXTENT));
  for_each_fold(writer, declare_totals);
  write_both_bodies(writer, write_chunk);
  for_each_fold(writer, write_totals);
}

/* ---- Extracts -------------------------------------------------------------------------------- */

static void open_piece(Writer *writer, bool storing) {
  WRITE(writer, "for (int32_t row = first; %sW[%d] && row < end; row += TEAM_SIZE * %d) {\n",
        storing ? "" : "!", WORD_STORING, writer->body->spread);
  write_body(writer);
  open_loop(writer, "u", writer->body->spread);
}

/* `placed` becomes the team's count in the first launch, and earlier teams' in the second. */
static void write_counting(Writer *writer) {
  WRITE(writer,
        "uint32_t placed = 0;\n"
        "for (int32_t team = MEMBER; W[%d] && team < TEAM; team += TEAM_SIZE)\n"
        "  placed += CONTROL[%d + team];\n",
        WORD_STORING, CONTROL_COUNTS);
  open_piece(writer, false);
  WRITE(writer,
        "placed += keep[u];\n}}\n"
        "for (int bit = TEAM_SIZE / 2; bit; bit /= 2) placed += PARTNERS(uint32_t, placed, bit);\n"
        "if (!W[%d] && MEMBER == 0) {\n"
        "  CONTROL[%d + TEAM] = placed;\n"
        "  if (TEAM == 0) CONTROL[%d] = CONTROL[%d];\n"
        "}\n",
        WORD_STORING, CONTROL_COUNTS, CONTROL_EXTRACTED_BEFORE, CONTROL_EXTRACTED);
}

static void write_keeping(Writer *writer) {
  const int number = writer->stage->stores[0].access;
  const char *offset =
      FORMAT(writer, "place * W[%d]", stride_word(writer->form, number, writer->form->axes));
  WRITE(writer, "if (W[%d]) placed += CONTROL[%d];\n", WORD_STORING, CONTROL_EXTRACTED_BEFORE);
  open_piece(writer, true);
  WRITE(writer, "uint32_t kept;\n"
                "const uint32_t place = placed + COUNT_BEFORE(keep[u], &kept);\n"
                "placed += kept;\n");
  for (int lane = 0; lane < writer->stage->accesses[number].lanes; lane++)
    WRITE(writer, "if (keep[u]) %s[%d] = r%d[u].lanes[%d];\n",
          pointer_into(writer, number, scalar_type(writer, number), offset), lane, number, lane);
  WRITE(writer,
        "}}\nif (W[%d] && MEMBER == 0 && first < end && end == COUNT) CONTROL[%d] = placed;\n",
        WORD_STORING, CONTROL_EXTRACTED);
}

/* Each team has a piece of the window. A first launch counts what each keeps, and so tells the
 * second where each starts. */
static void write_extract(Writer *writer) {
  writer->body = &writer->form->general;
  writer->mask = writer->stage->stores[0].mask;
  writer->whereabouts =
      FORMAT(writer, "%sif (e < end)", numbered(writer, "row + MEMBER + u * TEAM_SIZE"));
  WRITE(writer, "const int32_t first = TEAM * PIECE, end = end_of_piece(first, PIECE, COUNT);\n");
  write_counting(writer);
  write_keeping(writer);
}

/* ---- The whole ------------------------------------------------------------------------------- */

static void write_prelude(Writer *writer) {
  const Stage *stage = writer->stage;
  Dialect dialect = writer->dialect->base;
  if (stage_routines(stage) <= MOST_INLINE_ROUTINES) dialect.routine = NULL;
  emit_prelude(&writer->text, &dialect, stage);
}

static void write_helpers(Writer *writer) {
  const char *function = writer->dialect->base.function;
  WRITE(writer,
        "%s uint32_t take_steps(uint32_t *rest, uint32_t steps, uint64_t divider) {\n"
        "  const uint32_t all = *rest, high = (uint64_t)(2 * all) * (uint32_t)divider >> 32;\n"
        "  *rest = high >> (uint32_t)(divider >> 32);\n"
        "  return all - *rest * steps;\n"
        "}\n"
        "%s int32_t end_of_piece(int32_t first, int32_t piece, int32_t all) {\n"
        "  return all - first < piece ? all : first + piece;\n"
        "}\n",
        function, function);
}

static void write_signature(Writer *writer) {
  const DeviceDialect *dialect = writer->dialect;
  const bool in_memory = writer->form->words_in_memory;
  WRITE(writer,
        "typedef struct { int64_t words[%d]; } Arguments;\n"
        "#define AT(Type, address) ((%s Type *)(address))\n"
        "#define W %s\n"
        "#define CONTROL AT(uint32_t, block + W[%d])\n"
        "#define COUNT (int32_t)W[%d]\n"
        "#define PIECE (int32_t)W[%d]\n"
        "#define QUICK (int32_t)W[%d]\n"
        "#define TEAM (group * (GROUP_SIZE / TEAM_SIZE) + thread / TEAM_SIZE)\n",
        in_memory ? 1 : writer->form->word_count, dialect->global,
        in_memory ? "AT(const int64_t, block + arguments.words[0])" : "arguments.words",
        WORD_CONTROL, WORD_COUNT, WORD_PIECE, WORD_QUICK);
  WRITE(writer,
        "%s void " KERNEL_NAME "(%s char *block, %s char *resident, const Arguments arguments) {\n"
        "BEGIN_KERNEL\n"
        "Bool fault = 0;\n",
        form_folds(writer->form) ? dialect->roomy_kernel : dialect->kernel, dialect->global,
        dialect->global);
}

Text kernel_source(Arena *arena, const Form *form, const Device *device) {
  /* A GPU keeps a batch in registers only if its loops are unrolled. */
  Writer writer = {{arena},
                   form,
                   device->driver->dialect,
                   device->is_cpu ? "" : "#pragma unroll\n",
                   form->stage,
                   .mask = NO_INSTRUCTION};
  WRITE(&writer, "#define GROUP_SIZE %d\n#define TEAM_SIZE %d\n", form->group_size,
        form->team_size);
  write_prelude(&writer);
  write_helpers(&writer);
  write_signature(&writer);
  if (stage_extracts(form->stage))
    write_extract(&writer);
  else if (form_folds(form))
    write_fold(&writer);
  else
    write_both_bodies(&writer, write_map);
  WRITE(&writer, "if (fault) CONTROL[%d] = 1;\n}\n", CONTROL_FAULT);
  return writer.text;
}
