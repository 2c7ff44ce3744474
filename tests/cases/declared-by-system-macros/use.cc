int main() { touch(); return Widget::meta() + flags::FLAGS_verbose + (other::count() != 7); }
