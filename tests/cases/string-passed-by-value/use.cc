int main() { return open_file().message != "fine"; }
