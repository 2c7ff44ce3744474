Top::Top(int value) : value(value) {}
Top::~Top() {}
int Top::get() { return value; }
Left::Left() {}
int Left::get() { return value + 1; }
Right* Right::clone() { return new Right(*this); }
