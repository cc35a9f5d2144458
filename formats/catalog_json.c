#include "formats/catalog_json.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

typedef struct JsonInput {
  const InputFile *file;
  int64_t next, end; /* in the file */
  Error *error;
  bool failed;
  size_t used, size; /* of `text` */
  char text[16 << 10];
} JsonInput;

/* Short of memory, Jansson blames the text, or drops a letter from a string and goes on. Only errno
 * tells, and only until the next number. */
static bool has_failed(JsonInput *input) {
  if (errno == ENOMEM) input->failed = !FAIL_NO_MEMORY(input->error);
  return input->failed;
}

/* Stops after each quote, so as to be called again before any number. */
static size_t read_json(void *buffer, size_t capacity, void *context) {
  JsonInput *input = context;
  if (input->used == input->size && !input->failed) {
    const int64_t size = min64(sizeof input->text, input->end - input->next);
    input->failed = !input_file_read(input->file, input->next, input->text, size, input->error);
    input->next += size, input->used = 0, input->size = (size_t)size;
  }
  if (has_failed(input)) return (size_t)-1;
  const size_t most = (size_t)min64((int64_t)capacity, (int64_t)(input->size - input->used));
  const char *end = memccpy(buffer, input->text + input->used, '"', most);
  const size_t count = end ? (size_t)(end - (char *)buffer) : most;
  input->used += count;
  return count;
}

json_t *catalog_parse_json(Catalog *catalog, int64_t offset, int64_t size, const char *what) {
  if (size > LONGEST_JSON) catalog_refuse(catalog, "the %s is over the limit of 100 MB", what);
  JsonInput input = {catalog->file, offset, offset + size, catalog->arena.error};
  json_error_t flaw;
  errno = 0;
  json_t *root =
      json_load_callback(read_json, &input, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &flaw);
  if (!has_failed(&input) && json_is_object(root)) return root;
  json_decref(root);
  if (input.failed) arena_escape(&catalog->arena);
  catalog_refuse(catalog, "the %s is damaged at byte %" PRId64 ": %s", what, offset + flaw.position,
                 root ? "it is not an object" : flaw.text);
}
