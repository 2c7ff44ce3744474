int main() { return anchor(); }
