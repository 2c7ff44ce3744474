// A library that the main one needs. No header names what it exports, but for two functions.
#include "api.h"

inline int& ledger() {
  static int entries;
  return entries;
}
int unused_by_all() { return 7; }
int book(int entries) { return ledger() += entries; }
int edition() { return 16; }
int shop::stock_release() { return edition(); }
void refuse() { throw shop::Refusal("closed"); }
