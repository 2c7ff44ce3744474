#include <assert.h>
#if __cplusplus >= 202002L
#define NO_DISCARD [[nodiscard("look")]]
#else
#define NO_DISCARD
#endif
#ifndef NDEBUG
struct OnlyInDebug { long a; };
#endif
template <class T> struct Unused {
#ifndef NDEBUG
  T a;
#endif
};
class Thing {
 public:
  NO_DISCARD int get() const { assert(level_); return level_; }
#ifndef NDEBUG
  void dump() const {}
  static constexpr bool checked = true;
#else
  static constexpr bool checked = false;
#endif
 private:
#ifdef NDEBUG
  int level_ = 1;
#else
  int level_ = 2;
#endif
};
