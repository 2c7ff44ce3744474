#pragma once
#include <functional>
#include <string>

struct Metres {
  long value;
  operator std::string() const;
};
Metres operator""_km(unsigned long long count);
typedef struct {
  int twice(int);
} Unnamed;
int größe();
int with$dollar();
template <>
struct std::hash<Metres> {
  size_t operator()(const Metres&) const;
};
struct Arena {};
void* operator new(size_t size, Arena&);
