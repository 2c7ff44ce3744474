int main() { detail::Range all; each(all); }
