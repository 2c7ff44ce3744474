int main() { churn(); }
