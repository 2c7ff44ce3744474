Failure::Failure() {}
Failure::~Failure() {}
