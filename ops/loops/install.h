/* The files in this folder are compiled once for each instruction set, with ISA as its name. */
#pragma once

#include "ops/loops.h"

#define PASTE_EXPANDED(a, b) a##_##b
#define PASTE(a, b) PASTE_EXPANDED(a, b)

#define ALWAYS_INLINE [[gnu::always_inline]] static inline

/* A caller's buffer may have any alignment. */
#define UNALIGNED __attribute__((aligned(1)))

/* Each fills in its part of the table. Routines and then the elementary functions replace the
 * formulas' scalar calls. */
typedef void Install(Loops *loops);
Install install_formulas_baseline, install_elementary_baseline, install_moves_baseline,
    install_look_ups_baseline;
Install install_formulas_avx2, install_routines_avx2, install_elementary_avx2, install_moves_avx2,
    install_look_ups_avx2;
Install install_formulas_avx512, install_routines_avx512, install_elementary_avx512,
    install_moves_avx512, install_look_ups_avx512;
