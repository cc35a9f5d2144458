#include "formats/member.h"

#include <stdio.h>
#include <string.h>

#include "core/spelling.h"

bool member_names_match(const char *a, const char *b) {
  return strcmp(a + (*a == '/'), b + (*b == '/')) == 0;
}

typedef struct NameList {
  char text[1024];
} NameList;

static NameList list_names(const char *const *names, int count) {
  enum { MOST_SHOWN = 12, ROOM_FOR_REST = 64 };
  NameList list = {""};
  size_t length = 0;
  int shown = 0;
  for (; shown < min64(count, MOST_SHOWN); shown++) {
    if (length + strlen(names[shown]) + ROOM_FOR_REST > sizeof list.text) break;
    length += (size_t)snprintf(list.text + length, sizeof list.text - length, "%s'%s'",
                               shown ? ", " : "", names[shown]);
  }
  if (shown < count)
    snprintf(list.text + length, sizeof list.text - length,
             " and %d more, which `graphrun show` lists", count - shown);
  return list;
}

static void refuse(const SourceRequest *request, const char *const *names, int count,
                   Error *error) {
  if (count == 0) {
    error_format(error, GRAPHRUN_ERROR_FILE, "%s: holds no tensors", request->path);
  } else if (request->member) {
    Spelling spelling = {.word = request->member};
    for (int i = 0; i < count; i++) spelling_offer(&spelling, names[i]);
    error_format(error, GRAPHRUN_ERROR_FILE, "%s: has no tensor '%s'; it holds %s%s", request->path,
                 request->member, list_names(names, count).text, spelling_hint(&spelling).text);
  } else {
    error_format(error, GRAPHRUN_ERROR_USAGE,
                 "%s: holds %d tensors, so pick one with FILE:NAME: %s", request->path, count,
                 list_names(names, count).text);
  }
}

int member_choose(const SourceRequest *request, const char *const *names, int count, Error *error) {
  if (!request->member && count == 1) return 0;
  const char *wanted = request->member ? request->member : request->name;
  for (int i = 0; wanted && i < count; i++)
    if (member_names_match(names[i], wanted)) return i;
  refuse(request, names, count, error);
  return -1;
}
