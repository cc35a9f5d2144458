#include "formats/container.h"

#include <stdio.h>
#include <string.h>

#include "core/arena.h"

typedef struct Shared Shared;

typedef struct MemberSink {
  Sink sink;
  Shared *shared;
  int number;
} MemberSink;

struct Shared {
  Arena arena; /* holds all but the container */
  Container *container;
  SinkRequest *requests;
  MemberSink *members;
  int unfinished, uncommitted, open;
};

static bool member_write(Sink *sink, const Window *region, const void *data, Error *error) {
  const MemberSink *member = (MemberSink *)sink;
  Container *container = member->shared->container;
  return container->methods->write(container, member->number, region, data, error);
}

static bool member_finish(Sink *sink, int64_t length, Error *error) {
  const MemberSink *member = (MemberSink *)sink;
  Shared *shared = member->shared;
  SinkRequest *request = &shared->requests[member->number];
  if (request->variable_length) request->shape.dims[0] = length;
  Container *container = shared->container;
  return --shared->unfinished > 0 || (container->methods->finish(container, error) &&
                                      output_file_check_unchanged(container->file, error));
}

static bool member_commit(Sink *sink, Error *error) {
  Shared *shared = ((MemberSink *)sink)->shared;
  OutputFile *file = shared->container->file;
  return --shared->uncommitted > 0 ||
         (output_file_check_unchanged(file, error) && output_file_commit(file, error));
}

static void member_revert(Sink *sink) {
  output_file_revert(((MemberSink *)sink)->shared->container->file);
}

static void member_close(Sink *sink) {
  Shared *shared = ((MemberSink *)sink)->shared;
  if (--shared->open > 0) return;
  shared->container->methods->close(shared->container);
  Arena arena = shared->arena;
  arena_free(&arena);
}

static const SinkMethods member_methods = {member_write, member_finish, member_commit,
                                           member_revert, member_close};

typedef struct Creation {
  Arena arena;
  ContainerCreator *create;
  const SinkRequest *requests;
  int count;
  Shared *shared;
} Creation;

/* So that a format can add up sizes without overflow. */
static void check_total(Arena *arena, const SinkRequest *requests, int count) {
  int64_t total = 0;
  for (int i = 0; i < count; i++)
    if ((total += shape_count(&requests[i].shape)) > MAX_ELEMENTS)
      arena_fail(arena, GRAPHRUN_ERROR_FILE, "%s: its tensors are too large for one file",
                 requests->path);
}

static void create_shared(void *context) {
  Creation *creation = context;
  Arena *arena = &creation->arena;
  const int count = creation->count;
  check_total(arena, creation->requests, count);
  Shared *shared = creation->shared = ARENA_NEW(arena, Shared, 1);
  shared->unfinished = shared->uncommitted = shared->open = count;
  shared->members = ARENA_NEW(arena, MemberSink, count);
  shared->requests = arena_copy(arena, creation->requests, (size_t)count * sizeof(SinkRequest));
  for (SinkRequest *request = shared->requests; request < shared->requests + count; request++) {
    request->path = arena_string(arena, request->path);
    request->member = arena_string(arena, request->member);
  }
  shared->container = creation->create(shared->requests, count, arena->error);
  if (!shared->container) arena_escape(arena);
}

bool container_create(ContainerCreator *create, const SinkRequest *members, int count, Sink **sinks,
                      Error *error) {
  Creation creation = {.create = create, members, count};
  if (!arena_try(&creation.arena, error, create_shared, &creation)) {
    arena_free(&creation.arena);
    return false;
  }
  Shared *shared = creation.shared;
  shared->arena = creation.arena;
  const Container *container = shared->container;
  for (int i = 0; i < count; i++) {
    shared->members[i] = (MemberSink){
        {&member_methods, shared->requests[i].path, .file = container->file}, shared, i};
    sinks[i] = &shared->members[i].sink;
    if (container->methods->tile) container->methods->tile(container, i, sinks[i]->tile);
  }
  return true;
}

bool container_refuse_old(Error *error) {
  const size_t length = strlen(error->message);
  if (error->status == GRAPHRUN_ERROR_MEMORY) return false;
  snprintf(error->message + length, sizeof error->message - length,
           "; an output keeps the other tensors of its file, so remove it to start anew");
  return false;
}
