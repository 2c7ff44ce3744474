int main() { return List().size(); }
