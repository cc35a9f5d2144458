/* Measuring time. */
#pragma once

double seconds_now(void);

/* Repeats a call for about `duration` seconds, and gives its median time. False if it failed. */
bool median_seconds(bool (*call)(void *context), void *context, double duration, double *median);
