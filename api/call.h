/* What every public function does on the way in and out. */
#pragma once

#include "core/error.h"
#include "core/float_mode.h"

typedef struct ApiCall {
  Error *error; /* the caller's, or else `own` */
  FloatMode mode;
  Error own;
} ApiCall;

static inline Error *api_enter(ApiCall *call, Error *callers) {
  call->mode = float_mode_enter();
  call->own.status = GRAPHRUN_OK;
  return call->error = callers ? callers : &call->own;
}

static inline graphrun_status api_leave(ApiCall *call, bool succeeded) {
  float_mode_leave(call->mode);
  if (succeeded) call->error->status = GRAPHRUN_OK, call->error->message[0] = '\0';
  return call->error->status;
}
