#include "platforms/tools/report/kernel_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "modules/common/join.h"
#include "modules/common/text.h"
#include "platforms/gpu/gpu.h"
#include "platforms/tools/report/kernel_totals.h"
#include "platforms/tools/report/short_name.h"

namespace gputlm {
namespace {

struct Library {
  const char* name;
  const char* kernel_prefix;
  /// A kernel's name also contains one of these, for a prefix that programs may use too.
  std::array<const char*, 3> infixes{"", "", ""};
};
constexpr Library kLibraries[] = {{"cuBLAS", "gputlm_cublas_"},
                                  {"cuDNN", "gputlm_cudnn_"},
                                  {"NCCL", "nccl_", {"_ring", "_tree", "_send_receive"}}};

const Library* find_library(const isa::Kernel& kernel) {
  const auto is_in_name = [&](const char* infix) {
    return kernel.name.find(infix) != std::string::npos;
  };
  for (const Library& library : kLibraries) {
    if (starts_with(kernel.name, library.kernel_prefix) &&
        std::any_of(library.infixes.begin(), library.infixes.end(), is_in_name))
      return &library;
  }
  return nullptr;
}

}  // namespace

ShortNames make_short_names(const Platform& platform) {
  ShortNames short_names;
  std::vector<std::string> names;
  std::vector<std::string*> outputs;
  for (const Gpu* gpu : platform.parts.gpus) {
    for (const KernelRecord& record : gpu->records()) {
      const auto [entry, is_new] = short_names.try_emplace(record.kernel->name);
      if (!is_new) continue;
      names.push_back(demangle(entry->first));
      outputs.push_back(&entry->second);
    }
  }
  names = abbreviate_names(names);
  for (std::size_t i = 0; i < names.size(); ++i) *outputs[i] = names[i];
  return short_names;
}

std::string make_short_name(const isa::Kernel& kernel) {
  return abbreviate_names({demangle(kernel.name)})[0];
}

std::string get_library_name(const isa::Kernel& kernel) {
  const Library* const library = find_library(kernel);
  return library != nullptr ? std::string("gputlm ") + library->name : "";
}

std::string describe_library_kernels(const std::vector<KernelTotal>& kernels) {
  std::set<const Library*> libraries;
  for (const KernelTotal& total : kernels) libraries.insert(find_library(*total.longest->kernel));
  libraries.erase(nullptr);
  std::vector<std::string> items;
  for (const Library* library : libraries)
    items.push_back(fmt::format("{} ({}*)", library->name, library->kernel_prefix));
  if (items.empty()) return "";
  return fmt::format("The kernels of {} are gputlm's own, not NVIDIA's",
                     join_items(items, " and "));
}

}  // namespace gputlm
