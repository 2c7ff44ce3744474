#if __cplusplus >= 202002L
#include <span>
using Bytes = std::span<char>;
#else
struct Bytes {};
#endif
int measure(Bytes);
