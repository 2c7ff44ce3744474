int main() { return Thing().get() != 2; }
