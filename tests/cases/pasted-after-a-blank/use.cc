int main() { return get_red(); }
