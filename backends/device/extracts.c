#include "backends/device/extracts.h"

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
void write_extract(Writer *writer) {
  writer->body = &writer->form->general;
  writer->mask = writer->stage->stores[0].mask;
  writer->whereabouts =
      FORMAT(writer, "%sif (e < end)", numbered(writer, "row + MEMBER + u * TEAM_SIZE"));
  WRITE(writer, "const int32_t first = TEAM * PIECE, end = end_of_piece(first, PIECE, COUNT);\n");
  write_counting(writer);
  write_keeping(writer);
}
