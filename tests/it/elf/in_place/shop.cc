// Each kind of relocation names a symbol here that is to be hidden: a call, an address, a variable, TLS and an ifunc.
#include "api.h"

inline int& ledger() {
  static int entries;
  return entries;
}
int book(int entries);
int edition();
void refuse();

int secret_rate = 2;
thread_local int secret_discount = 3;
int secret_sum(int a, int b) { return a + b; }
int (*secret_table[])(int, int) = {secret_sum};
static int five() { return 5; }
extern "C" {
static int (*choose())() { return five; }
}
int secret_chosen() __attribute__((ifunc("choose")));
struct SecretTill : shop::Till {
  int total() const override { return secret_table[0](secret_rate, secret_sum(secret_discount, secret_chosen())); }
};

namespace shop {
thread_local int basket = 1;
int price = 1;
Till::~Till() {}
int Till::total() const { return 0; }
Till* open_till() { return new SecretTill; }
int release() { return edition(); }
int checkout() {
  if (basket == 0) refuse();
  book(10);
  return visits() + basket + price + ledger();
}
}  // namespace shop
