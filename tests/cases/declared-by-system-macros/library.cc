int Widget::meta() { return 0; }
int flags::FLAGS_verbose;
void touch() { other::count() = 7; }
