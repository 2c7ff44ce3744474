template <>
const char* Traits<int>::name = "int";
thread_local std::string per_thread = "ready";
void touch() { counter<long>++, in_lambda()++, temporary++; }
