#pragma once
#include <string>

template <class T>
inline int counter = 0;
template <class T>
struct Traits {
  static const char* name;
};
template <>
const char* Traits<int>::name;
inline int& in_lambda() {
  return *[] {
    static int calls;
    return &calls;
  }();
}
inline int&& temporary = 5;
extern thread_local std::string per_thread;
void touch();
