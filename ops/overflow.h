/* What becomes of an integer result that does not fit its type. */
#pragma once

#include "core/error.h"

typedef enum Overflow { OVERFLOW_UNSET, OVERFLOW_ERROR, OVERFLOW_WRAP, OVERFLOW_SATURATE } Overflow;

/* Null gives OVERFLOW_UNSET. A failure has the status `blame`. */
bool overflow_parse(const char *text, Overflow *overflow, Status blame, Error *error);
