// Looking up the driver API's functions by name, and the calls that are refused.
#include "platforms/runtime/cuda/proc_address_api.h"

#include <optional>

#include "platforms/runtime/cuda/entry_points.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

/// CUdriverProcAddressQueryResult.
enum class LookupResult : int { kSuccess, kSymbolNotFound, kVersionNotSufficient };

/// Without the suffixes for versions and per-thread streams.
std::string_view get_base_name(std::string_view name) { return name.substr(0, name.find('_')); }

Status look_up_function(const char* name, void** function, int version, std::uint64_t flags,
                        LookupResult* result) {
  constexpr std::uint64_t kPerThreadStream = 2;
  if (name == nullptr || function == nullptr) return report_status(Status::kInvalidValue);
  *function = nullptr;
  if (version > kDriverVersion || flags > kPerThreadStream)
    return report_status(Status::kInvalidValue);
  static const auto& symbols = *new std::vector(list_driver_symbols());
  LookupResult outcome = LookupResult::kSymbolNotFound;
  std::pair best_rank(0, false);
  for (const DriverSymbol& symbol : symbols) {
    if (get_base_name(symbol.name) != name) continue;
    outcome = LookupResult::kVersionNotSufficient;
    const bool is_per_thread = std::string_view(symbol.name).find("_pt") != std::string_view::npos;
    const std::pair rank(symbol.version, is_per_thread);
    if (symbol.version > version || (is_per_thread && flags != kPerThreadStream) ||
        rank < best_rank)
      continue;
    best_rank = rank;
    *function = reinterpret_cast<void*>(symbol.function);
  }
  write_optional_result(result, *function != nullptr ? LookupResult::kSuccess : outcome);
  return Status::kSuccess;
}

}  // namespace

GPUTLM_CUDA_API Status cuGetProcAddress_v2(const char* name, void** function, int version,
                                           std::uint64_t flags, LookupResult* result) {
  return call_as_driver([&] { return look_up_function(name, function, version, flags, result); });
}

/// Before CUDA 12 there is no result parameter, so a missing symbol is an error.
GPUTLM_CUDA_API Status cuGetProcAddress(const char* name, void** function, int version,
                                        std::uint64_t flags) {
  const Status status = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return status == Status::kSuccess && *function == nullptr ? Status::kSymbolNotFound : status;
}

GPUTLM_CUDA_API Status cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                                        int version, std::uint64_t flags,
                                                        LookupResult* result) {
  host_call([](Runtime& runtime) { runtime.start_simulation(); });
  return look_up_function(name, function, version,
                          flags == 0 && null_stream_is_per_thread ? 2 : flags, result);
}

Status refuse_call(const char* name) {
  const bool is_driver_function = std::string_view(name).find("cuda") == std::string_view::npos;
  std::optional<LastStatusGuard> guard;
  if (is_driver_function) guard.emplace();
  return host_call([name](Runtime& /*runtime*/) { require_supported(false, name); });
}

}  // namespace gputlm::cuda
