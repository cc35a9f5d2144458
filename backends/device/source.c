#include "backends/device/source.h"

#include "backends/device/extracts.h"
#include "backends/device/folds.h"
#include "backends/device/needs.h"
#include "backends/device/tiles.h"

enum { MOST_INLINE_ROUTINES = 8 }; /* inline, 128 sines take three seconds to build */

/* ---- Maps ------------------------------------------------------------------------------------ */

/* A group's threads lie side by side, and each one's batches a whole group apart. */
static void write_run(Writer *writer, const char *first, const char *guard) {
  const Body *body = writer->body;
  WRITE(writer, "const int32_t first = %s + thread * %d;\n", first, body->batch);
  const char *number = FORMAT(writer, "first + u * GROUP_SIZE * %d", body->batch);
  writer->whereabouts = FORMAT(writer, "%s%s", numbered(writer, number), guard);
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

static void write_quick_map(Writer *writer) {
  const Form *form = writer->form;
  if (form->ballot.stage)
    write_ballot(writer);
  else if (form->quick.tile.axis != NO_AXIS)
    write_tile(writer);
  else
    write_run(writer, FORMAT(writer, "group * %d", quick_elements(form)), "");
}

static void write_map(Writer *writer) {
  const Form *form = writer->form;
  if (form->quick.batch) {
    writer->body = &form->quick;
    WRITE(writer, "if (group < QUICK) {\n");
    write_quick_map(writer);
    WRITE(writer, "} else ");
  }
  writer->body = &form->general;
  WRITE(writer, "{\n");
  write_run(writer,
            FORMAT(writer, "QUICK * %d + (group - QUICK) * %d", quick_elements(form),
                   body_elements(form, &form->general)),
            "if (e < COUNT)");
  WRITE(writer, "}\n");
}

/* ---- The whole ------------------------------------------------------------------------------- */

static void write_prelude(Writer *writer) {
  const Stage *stage = writer->stage;
  Dialect dialect = writer->dialect->base;
  if (stage_routines(stage) <= MOST_INLINE_ROUTINES) dialect.routine = nullptr;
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
                   device->is_cpu ? "" : "#pragma unroll 1\n",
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
    write_map(&writer);
  WRITE(&writer, "if (fault) CONTROL[%d] = 1;\n}\n", CONTROL_FAULT);
  return writer.text;
}
