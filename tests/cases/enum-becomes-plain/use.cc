int main() { return int(E::A); }
