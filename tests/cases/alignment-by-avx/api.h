#if defined(__AVX__) || defined(__ARM_FEATURE_SVE)
#define WIDTH 32
#else
#define WIDTH 16
#endif
struct Pose { int id; alignas(WIDTH) int x; };
