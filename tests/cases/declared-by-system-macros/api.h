#include <other.h>
struct Widget { OBJECT };
DECLARE_FLAG(verbose);
void touch();
