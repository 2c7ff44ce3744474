struct Mine : Failure {};
int main() { Mine mine; }
