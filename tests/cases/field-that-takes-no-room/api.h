#pragma once

struct Allocator {};

// The allocator moves from the padding to the start, and nothing else changes.
struct Buffer {
  long size;
  char first;
#if __cplusplus > 201703L
  [[no_unique_address]]
#endif
  Allocator allocator;
};
