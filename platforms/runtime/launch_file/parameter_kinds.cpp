#include "platforms/runtime/launch_file/parameter_kinds.h"

#include <algorithm>

#include "modules/common/error.h"
#include "modules/common/os/files.h"
#include "modules/common/text.h"
#include "modules/isa/ptx/source.h"
#include "modules/isa/ptx/syntax.h"

namespace gputlm::launch_file {
namespace {

using Kind = isa::Parameter::Kind;

Kind kind_of(std::string_view type) {
  if (type == "float" || type == "double") return Kind::kFloat;
  type = type.substr(type.find_last_of(' ') + 1);
  const bool is_integer = type == "int" || type == "long" || type == "short" || type == "char";
  return is_integer ? Kind::kInteger : Kind::kBits;
}

}  // namespace

/// Empty if there is no PTX for the kernel that can be decoded.
std::vector<isa::Parameter> ParameterKinds::declared(const std::string& kernel) {
  if (ptx_file_.empty()) return {};
  if (ptx_ == nullptr)
    ptx_ = isa::ptx::link_sources(
        {{read_file(ptx_file_, isa::ptx::kMaxPtxBytes), ptx_file_.string()}});
  try {
    return ptx_->decode(kernel, isa::DeviceCode::Addresses(ptx_->variables.size()), {}).parameters;
  } catch (const SimulationError&) {
    return {};
  }
}

const std::vector<isa::Parameter>& ParameterKinds::of(const isa::Kernel& kernel) {
  if (kernel.isa == "ptx") return kernel.parameters;
  const auto [known, is_new] = known_.try_emplace(kernel.name, kernel.parameters);
  std::vector<isa::Parameter>& parameters = known->second;
  if (!is_new) return parameters;
  const std::vector<isa::Parameter> from_ptx = declared(kernel.name);
  const std::vector<std::string> types = parameter_types(kernel.name);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (types.size() == parameters.size()) parameters[i].kind = kind_of(types[i]);
    if (from_ptx.size() == parameters.size()) parameters[i].kind = from_ptx[i].kind;
  }
  return parameters;
}

}  // namespace gputlm::launch_file
