#include "api.h"
#include "vendor.h"

int demo_faults() { return vendor::mismatches() + (demo::journal() != "first second last "); }
void demo::refuse() { throw Refusal("no"); }
thread_local std::string demo::greeting = "hello";
void demo::greet() { greeting += " there"; }
