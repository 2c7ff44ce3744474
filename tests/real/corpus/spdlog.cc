#include <sstream>

#include "spdlog/sinks/ostream_sink.h"
#include "spdlog/sinks/stdout_color_sinks.h"
#include "spdlog/spdlog.h"

#ifndef SPDLOG_COMPILED_LIB
#error the program would not call the library
#endif

int main() {
  std::ostringstream text;
  spdlog::logger logger("test", std::make_shared<spdlog::sinks::ostream_sink_mt>(text));
  logger.set_pattern("%v");
  logger.info("{} apples", 3);
  spdlog::stdout_color_mt("console")->info("done");
  return text.str() != "3 apples\n";
}
