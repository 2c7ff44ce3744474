#pragma once

struct Pool;

#ifdef NEXT
struct Pool {
  char threads[128];
};
#endif

// The reference takes the same room whether or not its class is complete.
struct Device {
  Pool& pool;
  float cost;
};
