#include <json/json.h>

#include <sstream>

int main() {
  Json::Value root;
  std::istringstream(R"({"age": 20})") >> root;
  return root["age"].asInt() != 20;
}
