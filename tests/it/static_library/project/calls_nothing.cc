#include "api.h"

int main() { return demo::journal() != "first second last "; }
