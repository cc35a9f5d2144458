#include "batch/search.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "formats/file_error.h"
#include "formats/location.h"

typedef struct Search {
  const Wildcards *wildcards;
  Pattern file, tensor; /* the second may be empty */
  Word values[MOST_WILDCARDS];
  char path[PATH_MAX];
  Rows *matches;
  int whole_matches;
  bool failed;
  Error *error;
  Error unreadable; /* the last file that could not be listed */
} Search;

static bool is_open(const Search *search, Pattern pattern) {
  const WildcardSet set = pattern_wildcards(pattern);
  for (int i = 0; i < search->wildcards->count; i++)
    if ((set >> i & 1) && !search->values[i].length) return true;
  return false;
}

static void add_match(Search *search, bool whole) {
  search->whole_matches += whole;
  search->failed = search->failed || !rows_add(search->matches, search->values, search->error);
}

typedef void Sequel(Search *search, int token, size_t length);

/* Goes on with the values that a name gives, if it matches, and then takes them back. */
static void try_name(Search *search, Pattern pattern, const char *name, Sequel *sequel, int token,
                     size_t length) {
  Word before[MOST_WILDCARDS];
  const size_t size = (size_t)search->wildcards->count * sizeof *before;
  memcpy(before, search->values, size);
  const Match match = pattern_match(pattern, name, search->values);
  if (match == MATCH) sequel(search, token, length);
  if (match == TOO_AMBIGUOUS)
    search->failed = !FAIL(search->error, GRAPHRUN_ERROR_USAGE,
                           "there are too many ways to try it on '%.200s'", name);
  memcpy(search->values, before, size);
}

/* ---- Tensors --------------------------------------------------------------------------------- */

static void found_tensor(Search *search, int, size_t) {
  add_match(search, true);
}

/* A slash at the start of a name means nothing. */
static void try_tensor(void *context, const graphrun_stored *tensor) {
  Search *search = context;
  const Pattern pattern =
      pattern_slice(search->tensor, search->tensor.tokens[0] == '/', search->tensor.length);
  try_name(search, pattern, tensor->name + (*tensor->name == '/'), found_tensor, 0, 0);
}

static void found_file(Search *search) {
  if (!is_open(search, search->tensor)) {
    add_match(search, true);
    return;
  }
  const int before = search->whole_matches;
  if (!tensor_file_list(search->path, try_tensor, search, &search->unreadable) ||
      search->whole_matches == before)
    add_match(search, false);
}

/* ---- Files ----------------------------------------------------------------------------------- */

static void follow(Search *search, int token, size_t length);

static bool is_absent(int cause) {
  return cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG;
}

/* A folder that cannot be read would silently leave jobs out. */
static void check_reading(Search *search, size_t length) {
  search->path[length] = '\0';
  if (errno && !is_absent(errno) && !search->failed)
    search->failed = !FAIL_SYSTEM(search->error, length ? search->path : ".", "look for files");
}

/* As in a shell, a wildcard does not match the dot that hides a file. */
static bool is_candidate(const char *name, Pattern part) {
  return *name != '.' ||
         (part.tokens[0] == '.' && strcmp(name, ".") != 0 && strcmp(name, "..") != 0);
}

static void follow_entry(Search *search, int token, size_t length) {
  if (token == search->file.length)
    found_file(search);
  else
    follow(search, token, length);
}

static void read_folder(Search *search, Pattern part, int next_token, size_t length) {
  DIR *folder = opendir(length ? search->path : ".");
  while (folder && !search->failed) {
    errno = 0;
    const struct dirent *entry = readdir(folder);
    if (!entry) break;
    const size_t end = length + strlen(entry->d_name);
    if (end >= sizeof search->path || !is_candidate(entry->d_name, part)) continue;
    memcpy(search->path + length, entry->d_name, end - length + 1);
    try_name(search, part, entry->d_name, follow_entry, next_token, end);
  }
  check_reading(search, length);
  if (folder) closedir(folder);
}

/* The first `length` bytes of the path have matched the tokens before `token`. */
static void follow(Search *search, int token, size_t length) {
  const Pattern file = search->file;
  search->path[length] = '\0';
  while (token < file.length) {
    const int end = file.tokens[token] == '/' ? token + 1 : pattern_find(file, token, '/');
    const Pattern part = pattern_slice(file, token, end);
    if (is_open(search, part)) {
      read_folder(search, part, end, length);
      return;
    }
    length += pattern_spell(part, search->wildcards, search->values, search->path + length,
                            sizeof search->path - length);
    if (length >= sizeof search->path) return;
    token = end;
  }
  struct stat info;
  if (lstat(search->path, &info) == 0)
    found_file(search);
  else
    check_reading(search, length);
}

/* ---- The whole ------------------------------------------------------------------------------- */

static bool check_wildcards_apart(Pattern pattern, const Wildcards *wildcards, Error *error) {
  for (const Token *token = pattern.tokens + 1; token < pattern.tokens + pattern.length; token++)
    if (token[-1] >= FIRST_WILDCARD && *token >= FIRST_WILDCARD)
      return FAIL(error, GRAPHRUN_ERROR_USAGE, "nothing tells where {%s} ends and {%s} starts",
                  wildcards->names[token[-1] - FIRST_WILDCARD],
                  wildcards->names[*token - FIRST_WILDCARD]);
  return true;
}

static void search_as(Search *search, Pattern pattern, int colon) {
  search->file = pattern_slice(pattern, 0, colon);
  search->tensor = pattern_slice(pattern, colon + (colon < pattern.length), pattern.length);
  follow(search, 0, 0);
}

/* A colon may be part of a file's name. If no file is so named, each may start a tensor's. */
bool search_pattern(Pattern pattern, const Wildcards *wildcards, Rows *matches, Error *error) {
  *matches = (Rows){wildcards->count};
  if (!check_wildcards_apart(pattern, wildcards, error)) return false;
  Search search = {wildcards, .matches = matches, .error = error};
  search_as(&search, pattern, pattern.length);
  for (int colon = 0; !search.failed && !matches->count &&
                      (colon = pattern_find(pattern, colon + 1, ':')) < pattern.length;)
    search_as(&search, pattern, colon);
  if (search.failed || search.whole_matches) return !search.failed;
  if (search.unreadable.status)
    return FAIL(error, search.unreadable.status, "%s", search.unreadable.message);
  return FAIL(error, GRAPHRUN_ERROR_USAGE, "it matches no %s", matches->count ? "tensor" : "file");
}
