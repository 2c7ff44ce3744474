// Nothing refers to this object, and it has no symbol of its own.
#include "api.h"

__attribute__((constructor(101))) static void first() { demo::journal() += "first "; }
static const bool last = (demo::journal() += "last ", true);
