/* Keeps a fork from falling in the middle of work on another library's global state, which would
 * leave the child with locks that nobody can release. */
#pragma once

/* Any number of threads may be inside, and these nest. Take other locks only inside. */
void fork_gate_enter(void);
void fork_gate_leave(void);
