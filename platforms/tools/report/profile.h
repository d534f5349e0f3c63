#pragma once

#include <map>
#include <string>
#include <vector>

#include "modules/isa/ir/kernel.h"
#include "modules/sm/stalls.h"
#include "platforms/tools/json/json.h"

namespace gputlm {

/// Sums the schedulers' cycles by instruction, over all launches of each kernel on any SMs.
class Profile {
 public:
  /// For Sm::counts_for.
  InstructionCounts* counts_for(const isa::Kernel& kernel);

  /// An entry for each kernel, with its instructions, source lines and floating-point operations.
  Json json() const;

 private:
  struct Table {
    const isa::Kernel* kernel;
    std::vector<InstructionCounts> rows;
  };

  static Json json_of(const std::string& identity, const Table& table);

  std::map<std::string, Table> tables_;  // By identity_of.
  std::map<const isa::Kernel*, Table*> known_;
};

}  // namespace gputlm
