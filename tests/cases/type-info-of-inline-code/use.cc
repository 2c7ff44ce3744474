int main() { guard([] {}); return !!down(nullptr); }
