#include "modules/isa/ir/device_code.h"

namespace gputlm::isa {

void DeviceCode::try_everything() const {
  const Addresses anywhere(variables.size(), kMiB);
  for (std::size_t variable = 0; variable < variables.size(); ++variable) {
    if (variables[variable].size <= kMiB) initial_bytes(variable, anywhere);
  }
  for (const std::string& kernel : kernel_names) decode(kernel, anywhere, {});
}

}  // namespace gputlm::isa
