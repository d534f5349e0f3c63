#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "modules/isa/ir/device_code.h"

namespace gputlm::launch_file {

/// A cubin gives only the sizes of parameters. Which are floats shows in the PTX, if there is any,
/// or in a C++ kernel's name.
class ParameterKinds {
 public:
  explicit ParameterKinds(std::filesystem::path ptx) : ptx_file_(std::move(ptx)) {}

  const std::vector<isa::Parameter>& of(const isa::Kernel& kernel);

 private:
  std::vector<isa::Parameter> declared(const std::string& kernel);

  std::filesystem::path ptx_file_;
  std::shared_ptr<const isa::DeviceCode> ptx_;
  std::map<std::string, std::vector<isa::Parameter>> known_;
};

}  // namespace gputlm::launch_file
