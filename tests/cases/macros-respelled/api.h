#ifdef NEXT
enum Mode { FAST };
#define SLOW 1L
#define LIMIT (1 << 4)
#define BEGIN {
#define EXPORT __attribute__((visibility("default")))
enum { kDepth = 3 };
#else
enum Mode { FAST, SLOW };
#define LIMIT 16
#define BEGIN {
#define EXPORT
constexpr int kDepth = 3;
#endif
