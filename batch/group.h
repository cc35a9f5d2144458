/* Runs jobs that share a container. It is laid out once, for all of them; if one then fails, its
 * place would hold rubbish, so the others start again without it. */
#pragma once

#include "batch/runner.h"

/* As draft_unit. */
Size draft_group(Runner *runner, Unit *unit);
