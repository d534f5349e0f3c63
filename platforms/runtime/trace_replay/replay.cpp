#include "platforms/runtime/trace_replay/replay.h"

#include <fmt/core.h>

#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <cstring>
#include <fstream>
#include <map>

#include "modules/common/error_location.h"
#include "modules/common/text.h"
#include "modules/isa/trace/kernel_reader.h"
#include "platforms/runtime/driver/driver.h"

namespace gputlm::trace {
namespace fs = std::filesystem;
namespace {

using isa::trace::Lines;
constexpr Bytes kPageBytes = PageTable::kPageBytes;

class TraceFile {
 public:
  explicit TraceFile(const fs::path& path) : lines(stream_, path.string()) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored)) file_.open(path, std::ios::binary);
    if (!file_.is_open())
      throw InputError(
          fmt::format("cannot read '{}': {}", path.string(),
                      fs::exists(path, ignored) ? "not a readable file" : "no such file"));
    if (path.extension() == ".xz") stream_.push(boost::iostreams::lzma_decompressor());
    stream_.push(file_);
  }

 private:
  std::ifstream file_;
  boost::iostreams::filtering_istream stream_;

 public:
  Lines lines;
};

class Replay {
 public:
  explicit Replay(Driver& driver) : driver_(driver) {}

  /// The data is not in the trace, but the copy takes its time and fills the L2.
  void copy(const Command& command) {
    const std::vector<Byte> zeros(std::min(command.size, kPageBytes));
    if (command.size > driver_.memory.device(0).free_bytes() + pages_.size() * kPageBytes)
      throw InputError(
          fmt::format("{}: the copy of {} bytes is larger than the device's memory (dram.size)",
                      command.where, command.size));
    for (Bytes done = 0, part = 0; done < command.size; done += part) {
      const Address offset = (command.address + done) % kPageBytes;
      part = std::min(command.size - done, kPageBytes - offset);
      const Address page =
          located(command.where, [&] { return page_for(command.address + done - offset); });
      driver_.memory.copy_to_device(page + offset, zeros.data(), part);
    }
  }

  void launch(const fs::path& path) {
    TraceFile file(path);
    const isa::trace::Header header = isa::trace::read_header(file.lines);
    Known& known = (*kernels_)[header.name];
    const auto recording = std::make_shared<isa::Recording>();
    const auto translate = [&](Address page) {
      return pages_.count(page) != 0 ? pages_[page]
                                     : located(file.lines.where(), [&] { return page_for(page); });
    };
    const isa::trace::Reach reach =
        read_blocks(file.lines, header, translate, known.listing, *recording);
    const Bytes reserved =
        reach.shared > header.shape.dynamic_shared_bytes ? isa::kReservedSharedBytes : 0;
    const Shape shape{known.listing.size(), header.registers, reserved, reach.local};
    if (known.function.kernel == nullptr || shape != known.shape) {
      isa::Kernel kernel;
      kernel.name = header.name;
      kernel.isa = "sass";
      kernel.is_replayed = true;
      kernel.input = kernels_;
      kernel.machine_registers = std::max(header.registers, 1U);
      kernel.reserved_shared_bytes = reserved;
      kernel.local_bytes = reach.local;
      known.pcs = known.listing.lay_out(kernel);
      known.function = driver_.add_kernel(std::move(kernel));
      known.shape = shape;
    }
    recording->pcs = known.pcs;
    recording->idle_pc = known.function.kernel->get_op_count() - 1;
    driver_.set_recording(known.function, recording);
    located(path.string(), [&] { driver_.launch({known.function, header.shape, {}}); });
    driver_.streams.synchronize();
    driver_.set_recording(known.function, nullptr);
    if (const std::optional<isa::Fault> fault = driver_.fault()) throw isa::Fault(*fault);
  }

 private:
  /// Instructions, registers, and reserved and local bytes.
  using Shape = std::tuple<std::size_t, unsigned, Bytes, Bytes>;
  /// A kernel that is launched again and again is decoded again only when it shows more of itself.
  struct Known {
    isa::trace::Listing listing;
    Shape shape;
    Driver::Function function{};
    std::vector<std::uint32_t> pcs;
  };

  /// A trace does not say what was allocated, so each page gets memory when it is first touched.
  Address page_for(Address recorded) {
    if (const auto known = pages_.find(recorded); known != pages_.end()) return known->second;
    const std::optional<Address> page = driver_.memory.allocate(kPageBytes);
    if (!page) throw InputError("the trace touches more memory than the device has (dram.size)");
    return pages_[recorded] = *page;
  }

  Driver& driver_;
  std::unordered_map<Address, Address> pages_;
  std::shared_ptr<std::map<std::string, Known>> kernels_ =
      std::make_shared<std::map<std::string, Known>>();
};

}  // namespace

bool is_list(const fs::path& path) {
  return (path.extension() == ".xz" ? path.stem() : path).extension() == ".g";
}

std::vector<Command> read_list(const fs::path& path) {
  TraceFile file(path);
  Lines& lines = file.lines;
  std::vector<Command> commands;
  bool has_kernel = false;
  while (lines.advance()) {
    std::string_view fields = lines.rest;
    const std::string_view kind = trim(take_until(fields, ","));
    if (kind == "MemcpyHtoD") {
      const auto address = lines.number<Address>(trim(take_until(fields, ",")), 16, "an address");
      commands.push_back(
          {lines.where(), {}, address, lines.number<Bytes>(trim(fields), 10, "a size")});
    } else if (kind != "MemcpyDtoH" && kind != "cudaMalloc" && kind != "cudaFree") {
      fs::path kernel = path.parent_path() / lines.rest;
      std::error_code ignored;
      // The files may have been compressed since the list was made.
      if (!fs::exists(kernel, ignored) && fs::exists(kernel.string() + ".xz", ignored))
        kernel += ".xz";
      if (!fs::exists(kernel, ignored))
        lines.fail_expecting("a copy, or a kernel's file that exists", lines.rest);
      commands.push_back({lines.where(), kernel});
      has_kernel = true;
    }
  }
  if (!has_kernel) lines.fail("the list has no kernel");
  return commands;
}

void replay(const std::vector<Command>& commands, Driver& driver) {
  Replay replay(driver);
  for (const Command& command : commands)
    command.kernel.empty() ? replay.copy(command) : replay.launch(command.kernel);
}

}  // namespace gputlm::trace
