int main() { return lacking(); }
