#include <fmt/core.h>

#include "modules/common/error.h"
#include "modules/common/error_location.h"
#include "modules/sm/occupancy.h"
#include "platforms/config/config.h"
#include "platforms/tools/cli/commands.h"
#include "platforms/tools/cli/options.h"

namespace gputlm::cli {

int occupancy_command(const std::vector<std::string>& words) {
  std::string block;
  std::string registers = "32";
  std::string shared = "0";
  Options options("Usage: gputlm occupancy --block THREADS [options]");
  options.add_config_options();
  options.add_value("block", "THREADS", block, "Threads per block");
  options.add_value("registers", "N", registers, "Registers per thread (default 32)");
  options.add_value("shared", "BYTES", shared,
                    "Shared memory per block, static and dynamic (default 0)");
  if (!options.parse(words)) return 0;
  if (!options.get_operands().empty())
    throw InputError(fmt::format("'{}' is not an option", options.get_operands()[0]));
  if (block.empty()) throw InputError("gputlm occupancy needs --block THREADS");
  const Config config = options.load_config();
  const SmConfig& sm = config.sm;
  const auto read = [](const char* option, const std::string& text, Unit unit, Range range) {
    const std::uint64_t value = located(option, [&] { return parse_quantity(text, unit); });
    if (value < range.min || value > range.max)
      throw InputError(fmt::format("{} must be from {} to {}", option, range.min, range.max));
    return static_cast<Word>(value);
  };

  isa::Kernel kernel;
  kernel.machine_registers = read("--registers", registers, Unit::kCount, {1, 1 << 16});
  const isa::LaunchShape shape{{1},
                               {read("--block", block, Unit::kCount, {1, sm.max_block_threads})},
                               read("--shared", shared, Unit::kBytes, {0, kGiB})};
  const Occupancy found = find_occupancy(sm, config.l1.size, kernel, shape);
  const std::uint64_t warps = found.blocks * ceil_div(shape.block.x, sm.warp_size);
  fmt::print("blocks per SM   {}, limited by {}\n", found.blocks, found.limit);
  fmt::print("warps per SM    {} of {} ({:.1f}%)\n", warps, sm.max_warps.value(),
             100 * static_cast<double>(warps) / static_cast<double>(sm.max_warps));
  fmt::print("threads in all  {}\n", sm.count * found.blocks * shape.block.x);
  fmt::print("shared memory   {} a block, in a carve-out of {}\n",
             format_quantity(found.shared_per_block, Unit::kBytes),
             format_quantity(found.carve_out, Unit::kBytes));
  return 0;
}

}  // namespace gputlm::cli
