/* Redirects the calls that one shared library makes through the loader. No other caller is
 * affected. */
#pragma once

typedef void AnyFunction(void);

/* Lists of these end in `{}`. */
typedef struct Redirection {
  const char *name; /* also stands for its twin with 64 at the end, which is the same function */
  AnyFunction *replacement;
  /* Null, or the pointer that the replacement calls on. It is set to what the library called
   * before, unless that lay in the library itself. */
  void *original;
} Redirection;

/* The library is the one that holds the address `within`. Names that it does not import are passed
 * over. On failure, errno holds the cause. */
bool imports_redirect(const void *within, const Redirection *redirections);
