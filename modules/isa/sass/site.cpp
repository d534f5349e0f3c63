#include "modules/isa/sass/site.h"

#include <fmt/core.h>

#include "modules/common/error.h"

namespace gputlm::isa::sass {

void Site::throw_unsupported(std::string_view reason) const {
  throw SimulationError(fmt::format("{}: unsupported instruction '{}' at {:#x} in {}{}{}", file,
                                    origin.text, address - section_address, origin.input.file,
                                    reason.empty() ? "" : ": ", reason));
}

}  // namespace gputlm::isa::sass
