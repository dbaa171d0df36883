/* Put one of these before a loop. */
#ifndef FACEHIL_UNROLL_H
#define FACEHIL_UNROLL_H

#define UNROLL _Pragma("GCC unroll 16")

/* Left alone, clang spends kilobytes of flash on unrolling loops that hardly run. */
#if defined(__clang__)
#define NO_UNROLL _Pragma("nounroll")
#else
#define NO_UNROLL
#endif

#endif
