#include <exception>
struct Failure : std::exception { Failure(); ~Failure(); };
