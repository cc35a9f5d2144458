/* The library leaves signals alone, so the command decides what each one means. */
#pragma once

/* Turns the signals that files raise into ordinary failures. */
void signals_prepare(void);

/* From now on Ctrl-C, SIGTERM and SIGHUP only ask the run to stop. A second one still kills. */
void signals_defer_stop(void);
bool signals_stop_requested(void);
