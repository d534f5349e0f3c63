// A plugin that logs the end of its module and of its static objects to standard error.
#include <cstdio>

#include "platforms/system/system.h"

namespace {

struct DestructionLogger {
  const char* name;
  ~DestructionLogger() { std::fprintf(stderr, "plugin: %s destroyed\n", name); }
};

const DestructionLogger kGlobalLogger{"global"};

class LoggingPlatform : public gputlm::System {
 public:
  using System::System;

 private:
  void start_of_simulation() override { static const DestructionLogger logger{"local static"}; }
  void end_of_simulation() override { std::fputs("plugin: end_of_simulation\n", stderr); }

  DestructionLogger logger_{"platform"};
};

const gputlm::RegisterPlatform<LoggingPlatform> kRegistered;

}  // namespace
