/* Left to itself, GCC turns selections into branches around the loads, and then often cannot
 * vectorise them. Peeling keeps a group in registers. Older versions forget the command line's
 * flags at such a pragma. This must come before any function. */
#ifndef __clang__
#pragma GCC optimize(                                                                              \
    "no-tree-sink,no-thread-jumps,no-tree-pre,no-code-hoisting,no-split-paths,"                    \
    "peel-loops,fp-contract=off,no-math-errno,no-trapping-math,no-strict-aliasing")
#endif
