#define CALL
struct InUnion {
#ifndef NDEBUG
  union { int id; long address; };
#endif
  int count;
};
struct BehindMacro {
#ifndef NDEBUG
  void (CALL *check)(int);
#endif
  int count;
};
#ifdef NDEBUG
#define ONLY_DEBUG(x)
constexpr int kSlots = 1;
#else
#define ONLY_DEBUG(x) x
constexpr int kSlots = 2;
#endif
struct Pasted { ONLY_DEBUG(int owner;) int count; };
struct Sized { int slots[kSlots]; };
struct Checked { ONLY_DEBUG(virtual void check() {}) virtual void run() {} };
enum Stage { FIRST,
#ifndef NDEBUG
  CHECKING,
#endif
  LAST };
