/* The kinds of element, and the attributes that each takes. */
#pragma once

#include "core/arena.h"

enum { ELEMENT_KINDS = GRAPHRUN_OUTPUT + 1 };

/* "input", "const" ... as in a graph file. */
extern const char *const element_kind_names[ELEMENT_KINDS];

/* Sets the attribute of that name. If elements of this kind have none, fails with the nearest
 * spelling, and leaves it to the caller to say where. */
bool element_set_attribute(graphrun_kind kind, graphrun_element *text, const char *name,
                           const char *value, Error *error);

/* Moves the texts into the arena, and fails through it if one is not for this kind. */
void element_copy_attributes(Arena *arena, graphrun_kind kind, graphrun_element *text);
