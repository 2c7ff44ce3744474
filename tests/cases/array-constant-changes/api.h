#ifdef NEXT
constexpr int kSizes[] = {1, 3};
#else
constexpr int kSizes[] = {1, 2};
#endif
