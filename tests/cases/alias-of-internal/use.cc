int main() { return demo::Motor().start() + demo::Pool().size() + demo::count(); }
