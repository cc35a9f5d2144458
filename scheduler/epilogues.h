/* On a device a launch costs more than the little that usually follows a fold: the rounding of a
 * sum, or the division of a mean. So a stage that only finishes a fold's totals becomes the
 * epilogue of that fold, and the totals never reach memory. */
#pragma once

#include "scheduler/fusion.h"
#include "scheduler/placement.h"

/* Only for stages that the caller's buffers have pulled to their device. */
void attach_epilogues(const Placer *placer, Fused *fused);
