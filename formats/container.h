/* A file that several outputs of one run go into. A format embeds a Container at the start of its
 * own struct, and each output gets a Sink that stands for one member. */
#pragma once

#include "formats/output_file.h"
#include "formats/tensor_file.h"

typedef struct Container Container;

typedef struct ContainerMethods {
  /* As a sink's `write`. Members are numbered as they were given. */
  bool (*write)(Container *container, int member, const Window *region, const void *data,
                Error *error);
  /* Completes the file, with the members that its target has and this run does not replace, as far
   * as output_file_finish. By now the requests' shapes are the final ones. */
  bool (*finish)(Container *container, Error *error);
  void (*close)(Container *container); /* its file too */
  /* Sets what is stored as one piece. May be null. */
  void (*tile)(const Container *container, int member, int64_t *tile);
} ContainerMethods;

struct Container {
  const ContainerMethods *methods;
  OutputFile *file;
};

/* The requests lead to one file, name different members, and last until the container is closed.
 * null on failure. */
typedef Container *ContainerCreator(const SinkRequest *members, int count, Error *error);

/* Makes a container and its `count` sinks. It is closed with the last of them. */
bool container_create(ContainerCreator *create, const SinkRequest *members, int count, Sink **sinks,
                      Error *error);

/* Adds to the error of reading a target why it was read, and the way out. Yields false. */
bool container_refuse_old(Error *error);
