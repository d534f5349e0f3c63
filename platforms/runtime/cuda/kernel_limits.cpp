#include "platforms/runtime/cuda/kernel_limits.h"

#include <algorithm>
#include <limits>

#include "modules/isa/ir/address_space.h"
#include "modules/isa/sass/program.h"
#include "modules/sm/occupancy.h"
#include "platforms/config/config.h"
#include "platforms/runtime/cuda/module_registry.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

constexpr Bytes kPortableSharedBytes = 48 * kKiB;
constexpr unsigned kPortableClusterBlocks = 8;

/// Whether occupancy depends on use of the reserved shared memory, which only instructions reveal.
bool depends_on_reserved_shared(const Config& config, isa::Kernel kernel) {
  const auto get_shared_per_block = [&] {
    return find_occupancy(config.sm, config.l1.size, kernel, {{1}, {1}}).shared_per_block;
  };
  const Bytes declared_bytes = get_shared_per_block();
  kernel.reserved_shared_bytes = isa::kReservedSharedBytes;
  return get_shared_per_block() != declared_bytes;
}

/// Lets a query avoid disassembly. Returns null if the kernel is already decoded, or if decoding
/// could change the answer, as a fallback to PTX does.
std::unique_ptr<const isa::Kernel> find_declaration(Runtime& runtime, const void* handle,
                                                    const Context& context) {
  const DeviceSymbol& symbol = runtime.get_modules().find_kernel(handle);
  const Driver::Module& module = runtime.get_modules().get_module(*symbol.image, context);
  const auto* sass = dynamic_cast<const isa::sass::Program*>(module.code.program.get());
  if (sass == nullptr || module.code.load_fallback || module.kernels.count(symbol.name) != 0)
    return nullptr;
  std::optional<isa::Kernel> kernel = sass->read_kernel_declaration(symbol.name);
  if (!kernel || depends_on_reserved_shared(runtime.get_config(), *kernel)) return nullptr;
  return std::make_unique<const isa::Kernel>(std::move(*kernel));
}

}  // namespace

KernelLimits::KernelLimits(Runtime& runtime, const void* handle, const LaunchOptions& options)
    : image(*runtime.get_modules().find_kernel(handle).image),
      context(runtime.get_modules().get_context(image)),
      declaration(find_declaration(runtime, handle, context)),
      kernel(declaration ? *declaration : *runtime.get_modules().get_function(handle).kernel),
      settings(runtime.get_modules().get_function_settings(handle)),
      config_(runtime.get_config()),
      options_(options) {}

KernelLimits::KernelLimits(Runtime& runtime, const void* handle, GpuIndex gpu)
    : image(runtime.get_modules().find_library(runtime.get_modules().find_kernel(handle).image)),
      context(runtime.contexts.get_any(gpu)),
      declaration(find_declaration(runtime, handle, context)),
      kernel(declaration ? *declaration
                         : *runtime.get_modules().get_function(handle, context).kernel),
      settings(runtime.get_modules().find_kernel(handle).device_settings[gpu]),
      config_(runtime.get_config()) {}

/// A cache preference stands for the percentage that cuda_occupancy.h gives it.
int KernelLimits::get_carve_out() const {
  constexpr int kByCachePreference[] = {-1, 100, 0, 50};
  const int carve_out = options_.preferred_carve_out.value_or(settings.preferred_carve_out);
  const CachePreference preference = settings.cache_preference != CachePreference::kNone
                                         ? settings.cache_preference
                                         : context.settings.cache_preference;
  return carve_out >= 0 ? carve_out : kByCachePreference[static_cast<int>(preference)];
}

isa::LaunchShape KernelLimits::make_shape(Dim3 grid, Dim3 block,
                                          std::size_t dynamic_shared_bytes) const {
  const auto shared_bytes = static_cast<unsigned>(
      std::min<std::size_t>(dynamic_shared_bytes, std::numeric_limits<unsigned>::max()));
  return {grid, block, shared_bytes, get_carve_out(), get_cluster()};
}

Occupancy KernelLimits::get_occupancy(std::uint32_t thread_count,
                                      std::size_t dynamic_shared_bytes) const {
  return find_occupancy(config_.sm, config_.l1.size, kernel,
                        make_shape({1}, {thread_count}, dynamic_shared_bytes));
}

unsigned KernelLimits::count_resident_blocks(int thread_count,
                                             std::size_t dynamic_shared_bytes) const {
  require(thread_count > 0);
  const bool is_launchable =
      thread_count <= get_max_block_threads() && dynamic_shared_bytes <= get_max_dynamic_shared();
  return is_launchable ? get_occupancy(thread_count, dynamic_shared_bytes).blocks : 0;
}

unsigned KernelLimits::get_registers_per_thread() const {
  return get_occupancy(1, 0).registers_per_thread;
}

std::uint64_t KernelLimits::count_resident_clusters(const LaunchConfiguration& call,
                                                    unsigned cluster_size) const {
  require(call.block.volume() != 0);
  const unsigned block_count = get_occupancy(call.block.volume(), call.get_shared_bytes()).blocks;
  return config_.make_floorplan().count_resident_clusters(block_count, cluster_size);
}

int KernelLimits::get_max_block_threads() const {
  const std::uint64_t bound = std::max(kernel.max_threads, kernel.required_block.volume());
  std::uint64_t thread_count = config_.sm.max_block_threads;
  if (bound != 0) thread_count = std::min(thread_count, bound);
  const std::uint64_t warp_size = config_.sm.warp_size;
  while (thread_count != 0 && get_occupancy(thread_count, 0).blocks == 0)
    thread_count = (thread_count - 1) / warp_size * warp_size;
  return static_cast<int>(thread_count);
}

Bytes KernelLimits::get_optin_dynamic_shared() const {
  const Bytes total = max_shared_per_block(config_.sm, config_.l1.size);
  return total - std::min(total, kernel.static_shared_bytes);
}

Bytes KernelLimits::get_max_dynamic_shared() const {
  if (options_.shared_mode == PortabilityMode::kAllowNonPortable) return get_optin_dynamic_shared();
  const Bytes portable =
      kPortableSharedBytes - std::min(kPortableSharedBytes, kernel.static_shared_bytes);
  return options_.shared_mode == PortabilityMode::kRequirePortable
             ? portable
             : settings.max_dynamic_shared.value_or(portable);
}

Dim3 KernelLimits::get_cluster() const {
  if (options_.cluster.volume() != 0) return options_.cluster;
  if (kernel.cluster.shape.volume() != 0) return kernel.cluster.shape;
  return {settings.cluster[0], settings.cluster[1], settings.cluster[2]};
}

unsigned KernelLimits::get_allowed_cluster_blocks() const {
  const bool allows_large_clusters =
      options_.cluster_mode == PortabilityMode::kFromFunction
          ? settings.allows_large_clusters
          : options_.cluster_mode == PortabilityMode::kAllowNonPortable;
  return allows_large_clusters ? isa::kMaxClusterBlocks : kPortableClusterBlocks;
}

unsigned KernelLimits::get_max_cluster_blocks() const {
  const unsigned bound = kernel.cluster.max_blocks;
  return std::min<std::uint64_t>({get_allowed_cluster_blocks(), config_.cluster.max_blocks,
                                  bound != 0 ? bound : isa::kMaxClusterBlocks});
}

}  // namespace gputlm::cuda
