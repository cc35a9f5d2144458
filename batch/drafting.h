/* Runs a unit's jobs as far as finished drafts, and words their records. */
#pragma once

#include "batch/runner.h"

/* A large unit is left pending, unless the runner is alone. So are jobs that are cancelled. */
Size draft_unit(Runner *runner, Unit *unit);
