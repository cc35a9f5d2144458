#include "formats/npy_header.h"

#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/dense_sink.h"
#include "formats/file_error.h"

static const char magic[] = "\x93NUMPY";

enum {
  MAGIC_SIZE = sizeof magic - 1,
  LENGTH_AT = MAGIC_SIZE + 2, /* after the major and minor version */
  LONGEST_HEADER = 1 << 20,
  ALIGNMENT = 64,
  GROWTH_DIGITS = 21 /* NumPy leaves room for the size of axis 0 to grow to this many digits */
};

/* ---- Types ----------------------------------------------------------------------------------- */

typedef struct Word {
  char text[32];
} Word;

/* NumPy has no bfloat16, and saves that of ml_dtypes as two anonymous bytes. */
static Word type_code(Dtype dtype) {
  static const char letters[] = {[KIND_BOOL] = 'b',
                                 [KIND_UNSIGNED] = 'u',
                                 [KIND_SIGNED] = 'i',
                                 [KIND_FLOAT] = 'f',
                                 [KIND_COMPLEX] = 'c'};
  Word code;
  snprintf(code.text, sizeof code.text, "%c%d",
           dtype == GRAPHRUN_BFLOAT16 ? 'V' : letters[dtype_table[dtype].kind], dtype_size(dtype));
  return code;
}

static Dtype dtype_coded(const char *code) {
  for (int dtype = GRAPHRUN_BOOL; dtype < DTYPE_COUNT; dtype++)
    if (strcmp(code, type_code((Dtype)dtype).text) == 0) return (Dtype)dtype;
  return dtype_named(code);
}

static const char *unsupported_type_name(char letter) {
  switch (letter) {
  case 'O': return "Python objects";
  case 'S':
  case 'U': return "strings";
  case 'M': return "dates";
  case 'm': return "time spans";
  case 'V': return "anonymous bytes";
  case 'f':
  case 'c': return "floats of another size";
  default: return "an unknown type";
  }
}

/* ---- The dictionary -------------------------------------------------------------------------- */

typedef struct Parser {
  const char *next, *path;
  DenseLayout *layout;
  Error *error;
} Parser;

static bool expected(const Parser *parser, const char *what) {
  return FAIL_FILE(parser->error, parser->path, "the .npy header is damaged: expected %s", what);
}

static char peek(Parser *parser) {
  parser->next += strspn(parser->next, " \t\r\n");
  return *parser->next;
}

static bool take(Parser *parser, const char *token) {
  peek(parser);
  if (strncmp(parser->next, token, strlen(token)) != 0) return false;
  parser->next += strlen(token);
  return true;
}

/* A long string is cut short, and then matches nothing. */
static bool parse_string(Parser *parser, Word *string) {
  take(parser, "u"); /* Python 2 */
  const char quote = peek(parser);
  const char *end = quote == '\'' || quote == '"' ? strchr(parser->next + 1, quote) : nullptr;
  if (!end) return expected(parser, "a string");
  size_t length = 0;
  for (const char *c = parser->next + 1; c < end && length < sizeof string->text - 1; c++)
    string->text[length++] = *c >= ' ' && *c <= '~' ? *c : '?';
  string->text[length] = '\0';
  parser->next = end + 1;
  return true;
}

static bool parse_descr(Parser *parser) {
  if (peek(parser) == '[' || peek(parser) == '(')
    return FAIL_FILE(parser->error, parser->path,
                     "holds a structured array, which is not supported; save each field by itself");
  Word descr;
  if (!parse_string(parser, &descr)) return false;
  const char order = descr.text[0], *code = descr.text + (order && strchr("<>|=", order));
  parser->layout->big_endian = order == '>' || (order != '<' && MACHINE_IS_BIG_ENDIAN);
  parser->layout->dtype = dtype_coded(code);
  return parser->layout->dtype != GRAPHRUN_NO_DTYPE ||
         FAIL_FILE(parser->error, parser->path, "the type '%s' (%s) is not supported", descr.text,
                   unsupported_type_name(code[0]));
}

static bool parse_fortran_order(Parser *parser) {
  parser->layout->fortran_order = take(parser, "True");
  return parser->layout->fortran_order || take(parser, "False") ||
         expected(parser, "True or False");
}

static bool parse_shape(Parser *parser) {
  Shape *shape = &parser->layout->shape;
  if (!take(parser, "(")) return expected(parser, "a tuple of sizes");
  for (shape->rank = 0; !take(parser, ")");) {
    if (!isdigit((unsigned char)peek(parser))) return expected(parser, "a size");
    if (shape->rank == MAX_RANK)
      return FAIL_FILE(parser->error, parser->path, "its rank is over the limit of %d", MAX_RANK);
    char *end = nullptr;
    shape->dims[shape->rank++] = strtoll(parser->next, &end, 10); /* too large stays too large */
    parser->next = end + (*end == 'L');                           /* Python 2 */
    if (!take(parser, ",") && peek(parser) != ')') return expected(parser, "',' or ')'");
  }
  return true;
}

static const struct {
  const char *key;
  bool (*parse)(Parser *parser);
} entries[] = {
    {"descr", parse_descr}, {"fortran_order", parse_fortran_order}, {"shape", parse_shape}};

static const char all_keys[] = "the keys 'descr', 'fortran_order' and 'shape', once each";

static bool parse_entry(Parser *parser, bool *seen) {
  Word key;
  if (!parse_string(parser, &key)) return false;
  if (!take(parser, ":")) return expected(parser, "':'");
  for (int i = 0; i < COUNT_OF(entries); i++)
    if (!seen[i] && strcmp(key.text, entries[i].key) == 0) {
      seen[i] = true;
      return entries[i].parse(parser);
    }
  return expected(parser, all_keys);
}

static bool parse_dictionary(Parser *parser) {
  bool seen[COUNT_OF(entries)] = {false};
  int count = 0;
  if (!take(parser, "{")) return expected(parser, "'{'");
  for (; !take(parser, "}"); count++) {
    if (!parse_entry(parser, seen)) return false;
    if (!take(parser, ",") && peek(parser) != '}') return expected(parser, "',' or '}'");
  }
  if (count < COUNT_OF(entries)) return expected(parser, all_keys);
  return peek(parser) == '\0' || expected(parser, "nothing after '}'");
}

/* ---- The whole header ------------------------------------------------------------------------ */

static bool read_part(const NpyInput *input, int64_t *offset, void *data, int64_t size,
                      Error *error) {
  if (*offset + size > input->size)
    return FAIL_FILE(error, input->path, "is too short: it ends within its header");
  *offset += size;
  return input->read(input->context, *offset - size, data, size, error);
}

/* Moves `*offset` to the dictionary, and finds its length. */
static bool read_prefix(const NpyInput *input, int64_t *offset, uint32_t *length, Error *error) {
  char start[MAGIC_SIZE] = "";
  uint8_t version[2];
  if (!read_part(input, offset, start, min64(MAGIC_SIZE, input->size), error)) return false;
  if (memcmp(start, magic, MAGIC_SIZE) != 0)
    return FAIL_FILE(error, input->path, input->size ? "is not a .npy file" : "is empty");
  if (!read_part(input, offset, version, sizeof version, error)) return false;
  const int major = version[0], minor = version[1];
  if (major < 1 || major > 3 || minor != 0)
    return FAIL_FILE(error, input->path, ".npy version %d.%d is not supported", major, minor);
  if (!read_part(input, offset, length, major == 1 ? 2 : 4, error)) return false;
  *length = le32toh(*length);
  return *length <= LONGEST_HEADER ||
         FAIL_FILE(error, input->path, "the .npy header is over the limit of 1 MiB");
}

bool npy_header_read(const NpyInput *input, DenseLayout *layout, Error *error) {
  uint32_t length = 0;
  layout->offset = 0;
  if (!read_prefix(input, &layout->offset, &length, error)) return false;
  char *text = allocate((size_t)length + 1, error);
  const bool parsed = text && read_part(input, &layout->offset, text, length, error) &&
                      parse_dictionary(&(Parser){text, input->path, layout, error});
  free(text);
  return parsed;
}

/* A sane shape has few digits in all, so its label is never cut and the header always fits. */
int npy_header_write(Dtype dtype, const Shape *shape, char *header) {
  enum { PREFIX_SIZE = LENGTH_AT + 2 };
  const int order = dtype_size(dtype) == 1 ? '|' : MACHINE_IS_BIG_ENDIAN ? '>' : '<';
  const int end = PREFIX_SIZE + snprintf(header + PREFIX_SIZE, DENSE_HEADER_CAPACITY - PREFIX_SIZE,
                                         "{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }",
                                         order, type_code(dtype).text, shape_label(shape).text);
  const int room =
      shape->rank ? GROWTH_DIGITS - snprintf(nullptr, 0, "%" PRId64, shape->dims[0]) : 0;
  const int size = (int)round_up(end + room + 2, ALIGNMENT), length = size - PREFIX_SIZE;
  memcpy(header, magic, MAGIC_SIZE);
  memcpy(header + MAGIC_SIZE, (uint8_t[]){1, 0, length & 0xff, length >> 8}, 4);
  memset(header + end, ' ', (size_t)(size - end));
  header[size - 1] = '\n';
  return size;
}
