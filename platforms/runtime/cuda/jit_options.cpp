#include "platforms/runtime/cuda/jit_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "platforms/runtime/cuda/api_error.h"
#include "platforms/runtime/driver/host_address.h"

namespace gputlm::cuda {
namespace {

/// CUjit_option.
struct JitKey {
  enum : int {
    kMaxRegisters,
    kWallTime = 2,
    kInfoLog,
    kErrorLog = 5,
    kErrorLogSize,
    kOptimizationLevel,
    kTargetFromContext,
    kTarget,
    kFallbackStrategy,
    kVerboseLog = 12,
    kLineInfo,
    kCacheMode,
    kCount = 36
  };
};

}  // namespace

JitOptions::JitOptions(const char* call, unsigned count, const int* keys, void** values)
    : call_(call) {
  require(count == 0 || (keys != nullptr && values != nullptr));
  for (unsigned i = 0; i < count; ++i) {
    require(keys[i] >= 0 && keys[i] < JitKey::kCount);
    options_[keys[i]] = {values[i], &values[i]};
  }
}

std::string JitOptions::get_assembler_options(unsigned architecture) const {
  constexpr unsigned kMaxOptimizationLevel = 3;
  constexpr unsigned kArchitectureMask = 0xffff;
  std::string text;
  for (const auto& [key, option] : options_) {
    const auto value = static_cast<unsigned>(address_of(option.value));
    if (key == JitKey::kMaxRegisters && value != 0) {
      text += fmt::format(" -maxrregcount={}", value);
    } else if (key == JitKey::kOptimizationLevel) {
      text += fmt::format(" -O{}", std::min(value, kMaxOptimizationLevel));
    } else if (key == JitKey::kCacheMode && value != 0) {
      text += value == 1 ? " -dlcm=cg" : " -dlcm=ca";
    } else {
      const bool is_diagnostic = (key >= JitKey::kWallTime && key <= JitKey::kErrorLogSize) ||
                                 key == JitKey::kVerboseLog || key == JitKey::kLineInfo;
      const bool is_default =
          value == 0 || key == JitKey::kTargetFromContext || key == JitKey::kFallbackStrategy ||
          (key == JitKey::kTarget && (value & kArchitectureMask) == architecture);
      require_supported(is_diagnostic || is_default,
                        fmt::format("CUjit_option {} of {}", key, call_));
    }
  }
  return text;
}

void JitOptions::write_outputs(std::string_view error) const {
  write_log(JitKey::kInfoLog, "");
  write_log(JitKey::kErrorLog, error);
  if (options_.count(JitKey::kWallTime) != 0) *options_.at(JitKey::kWallTime).slot = nullptr;
}

/// The next key holds the buffer's size, and receives the length of the text.
void JitOptions::write_log(int buffer_key, std::string_view text) const {
  if (options_.count(buffer_key) == 0 || options_.count(buffer_key + 1) == 0) return;
  const Option& size = options_.at(buffer_key + 1);
  auto* const buffer = static_cast<char*>(options_.at(buffer_key).value);
  const auto capacity = static_cast<unsigned>(address_of(size.value));
  if (buffer == nullptr || capacity == 0) return;
  const std::size_t length = text.copy(buffer, capacity - 1);
  buffer[length] = '\0';
  *size.slot = pointer_to(length);
}

}  // namespace gputlm::cuda
