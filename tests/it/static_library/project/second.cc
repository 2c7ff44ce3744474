#include "api.h"

__attribute__((constructor(102))) static void second() { demo::journal() += "second "; }
