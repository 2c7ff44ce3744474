int main() { return first(1); }
