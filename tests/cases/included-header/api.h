#include "other.h"
#include "detail/helpers.h"
namespace internal { int unused(); }
