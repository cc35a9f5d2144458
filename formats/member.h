/* Which of a container's tensors an input means. */
#pragma once

#include "formats/tensor_file.h"

/* Whether two names are one, a slash at the start aside. */
bool member_names_match(const char *a, const char *b);

/* The index of the member that was named; with none named, of the only one, or else of the one with
 * the input's name. Otherwise -1, and the message lists the names. */
int member_choose(const SourceRequest *request, const char *const *names, int count, Error *error);
