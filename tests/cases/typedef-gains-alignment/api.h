#pragma once

#ifdef NEXT
typedef float Sample __attribute__((aligned(16)));
#else
typedef float Sample;
#endif
