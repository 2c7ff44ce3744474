int main() { return SLOW + LIMIT + kDepth != 20; }
