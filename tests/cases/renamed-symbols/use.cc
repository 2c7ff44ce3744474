int main() { return by_label() + by_pragma() != 5; }
