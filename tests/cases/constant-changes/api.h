#ifdef NEXT
constexpr int kRead = 2;
#else
constexpr int kRead = 1;
#endif
