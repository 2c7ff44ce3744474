int main() { level() = 42; return answer() != 42; }
