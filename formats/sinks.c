/* Makes the sinks of a run: sorts its outputs by the file that they would write. */
#include <string.h>

#include "core/table.h"
#include "formats/confinement.h"
#include "formats/location.h"
#include "formats/target.h"

/* The outputs that go into one file. */
typedef struct Group {
  const Format *format;
  int count, *numbers;
  SinkRequest *requests;
  Table members; /* from a name to the output's number */
} Group;

typedef struct Sorting {
  Arena arena;
  const SinkRequest *requests;
  int count;
  Sink **sinks;
  int current; /* the request to blame */
  Group *groups;
  int group_count;
  Table targets; /* from a TargetKey to a group */
} Sorting;

/* A path that leads nowhere gets a group of its own, and is refused when its file is made. */
static Group *group_for(Sorting *sorting, const Location *location) {
  Arena *arena = &sorting->arena;
  Target target;
  TargetKey key;
  if (sorting->count > 1 && target_find(location->path, &target) && target_key(&target, &key)) {
    int *group = table_slot(arena, &sorting->targets, &key, sizeof key);
    if (*group >= 0) return &sorting->groups[*group];
    *group = sorting->group_count;
  }
  Group *group = ARENA_PUSH(arena, sorting->groups, sorting->group_count);
  *group = (Group){location->format};
  return group;
}

static void claim_member(Sorting *sorting, Group *group, const SinkRequest *request) {
  Arena *arena = &sorting->arena;
  const char *name = request->member + (*request->member == '/');
  int *owner = table_slot(arena, &group->members, name, strlen(name));
  if (*owner >= 0)
    arena_fail(arena, GRAPHRUN_ERROR_USAGE, "%s:%s is also where output '%s' goes", request->path,
               request->member, sorting->requests[*owner].name);
  *owner = sorting->current;
}

static void sort_request(Sorting *sorting) {
  Arena *arena = &sorting->arena;
  SinkRequest request = sorting->requests[sorting->current];
  Location location;
  if (!locate_sink(&request, &location, arena->error) ||
      !check_confined(location.path, request.folder, arena->error))
    arena_escape(arena);
  const Format *format = location.format;
  if (!format->create && !format->create_container)
    arena_fail(arena, GRAPHRUN_ERROR_USAGE, "%s: a %s file can be read, but not written",
               location.path, format->name);
  request.path = arena_string(arena, location.path);
  request.member = location.member || format->create ? location.member : request.name;
  Group *group = group_for(sorting, &location);
  if (group->count > 0 && (format != group->format || format->create))
    arena_fail(arena, GRAPHRUN_ERROR_USAGE, "%s is also the file of output '%s'", request.path,
               group->requests[0].name);
  if (!format->create) claim_member(sorting, group, &request);
  group->numbers = arena_grow(arena, group->numbers, (size_t)group->count, sizeof(int));
  group->numbers[group->count] = sorting->current;
  *ARENA_PUSH(arena, group->requests, group->count) = request;
}

static void create_group(Sorting *sorting, const Group *group) {
  Arena *arena = &sorting->arena;
  const Format *format = group->format;
  Sink **sinks = ARENA_NEW(arena, Sink *, group->count);
  sorting->current = group->numbers[0];
  const bool created = format->create
                           ? (*sinks = format->create(group->requests, arena->error)) != nullptr
                           : container_create(format->create_container, group->requests,
                                              group->count, sinks, arena->error);
  if (!created) arena_escape(arena);
  for (int i = 0; i < group->count; i++) sorting->sinks[group->numbers[i]] = sinks[i];
}

static void sort_and_create(void *context) {
  Sorting *sorting = context;
  for (int i = 0; i < sorting->count; i++) {
    sorting->current = i;
    sort_request(sorting);
  }
  for (int i = 0; i < sorting->group_count; i++) create_group(sorting, &sorting->groups[i]);
}

bool tensor_files_create(const SinkRequest *requests, int count, Sink **sinks, int *culprit,
                         Error *error) {
  for (int i = 0; i < count; i++) sinks[i] = nullptr;
  Sorting sorting = {.requests = requests, count, sinks};
  const bool created = arena_try(&sorting.arena, error, sort_and_create, &sorting);
  arena_free(&sorting.arena);
  *culprit = sorting.current;
  for (int i = 0; !created && i < count; i++)
    if (sinks[i]) sinks[i]->methods->close(sinks[i]);
  return created;
}
