#include "yaml-cpp/yaml.h"

int main() {
  YAML::Node node = YAML::Load("{primes: [2, 3, 5]}");
  YAML::Emitter out;
  out << node["primes"][2].as<int>();
  return std::string(out.c_str()) != "5";
}
