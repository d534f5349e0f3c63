#include "platforms/runtime/launch_file/capture.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "modules/common/join.h"
#include "modules/common/text.h"
#include "modules/isa/ir/micro_op.h"
#include "platforms/config/toml_file.h"
#include "platforms/runtime/launch_file/file_transaction.h"
#include "platforms/runtime/launch_file/snapshot.h"

namespace gputlm::launch_file {
namespace fs = std::filesystem;
namespace {

const char* objection_to(const Driver& driver, const Driver::Launch& launch) {
  const isa::Kernel& kernel = *launch.function.kernel;
  const Driver::Module* const module = driver.module_of(launch.function);
  if (module == nullptr || !module->code.file)
    return "its code is not one file of PTX or one cubin";
  const auto& variables = module->code.program->variables;
  if (driver.memory.points_to_host(launch.parameters) ||
      std::any_of(variables.begin(), variables.end(),
                  [](const auto& each) { return each.is_managed; }))
    return "it uses managed or mapped host memory";
  if (std::any_of(kernel.ops.begin(), kernel.ops.end(),
                  [](const isa::MicroOp& op) { return op.opcode == isa::Opcode::kSample; }))
    return "it uses textures";
  return kernel.uses_heap ? "it uses malloc" : nullptr;
}

void wait_for_all(Driver& driver) {
  try {
    driver.streams.synchronize();
  } catch (const isa::Fault& fault) {
    if (fault.kind != isa::Fault::kDeadlock) throw;
    throw isa::Fault(fault.kind, fmt::format("{}\n--capture waits for the GPU before and after its "
                                             "launch, so no kernel may then need later work",
                                             fault.what()));
  }
}

std::int64_t whole(std::uint64_t number) { return static_cast<std::int64_t>(number); }
toml::array extent_of(Dim3 size) { return toml::array{size.x, size.y, size.z}; }

toml::value<std::int64_t> in_hex(Address address) {
  toml::value<std::int64_t> value(whole(address));
  value.flags(toml::value_flags::format_as_hexadecimal);
  return value;
}

toml::table table_of(const Driver::Launch& launch) {
  toml::table table{{"kernel", launch.function.kernel->name},
                    {"grid", extent_of(launch.shape.grid)},
                    {"block", extent_of(launch.shape.block)},
                    {"shared", launch.shape.dynamic_shared_bytes},
                    {"parameters", join_items(launch.parameters, "", "{:02x}")}};
  if (launch.shape.has_clusters()) table.insert("cluster", extent_of(launch.shape.cluster));
  if (launch.shape.preferred_carve_out >= 0)
    table.insert("carve_out", launch.shape.preferred_carve_out);
  if (launch.cooperative) table.insert("cooperative", true);
  return table;
}

/// TOML strings are UTF-8, so any other `path` is stored as the list of its bytes.
void insert_path(toml::table& table, const std::string& key, const std::string& path) {
  std::ostringstream text;
  text << toml::table{{key, path}};
  try {
    if (parse_toml(text.str(), "")[key] == path) return void(table.insert(key, path));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is not UTF-8.
  }
  toml::array bytes;
  for (const char byte : path) bytes.push_back(static_cast<Byte>(byte));
  table.insert(key, std::move(bytes));
}

/// A buffer with so many bytes in zero pages is replayed without copying those.
constexpr Bytes kMinSparseBytes = 64 * kMiB;

Bytes count_zero_page_bytes(const SparseBytes& bytes) {
  Bytes count = bytes.size();
  for (const SparseBytes::Extent extent : bytes.get_extents()) count -= extent.size;
  return count;
}

class Capture {
 public:
  Capture(Driver& driver, GpuIndex gpu, const fs::path& file)
      : driver_(driver), gpu_(gpu), file_(file) {}

  void save_code(const Driver::Module& module, const isa::Kernel& kernel) {
    const std::string kind = kernel.isa == "ptx" ? "ptx" : "cubin";
    insert_path(document_, kind, save("code." + kind, SparseBytes(*module.code.file)));
    toml::table addresses;
    for (std::size_t i = 0; i < module.addresses.size(); ++i)
      addresses.insert(module.code.program->variables[i].name, in_hex(module.addresses[i]));
    if (!addresses.empty()) document_.insert("addresses", std::move(addresses));
  }

  void save_buffers() {
    toml::array buffers;
    for (const auto& [address, size] : driver_.memory.list_allocations(gpu_)) {
      if (driver_.is_scratch(address, gpu_)) continue;
      const std::string name = fmt::format("buffer{}", before_.size());
      const SparseBytes& bytes =
          before_.emplace_back(Saved{name, address, read(address, size)}).bytes;
      toml::table buffer{{"name", name}, {"type", "u8"}, {"count", whole(size)}};
      buffer.insert("address", in_hex(address));
      if (count_zero_page_bytes(bytes) >= kMinSparseBytes) buffer.insert("sparse", true);
      if (!bytes.get_extents().empty()) insert_data_file(buffer, name + ".bin", bytes);
      buffers.push_back(std::move(buffer));
    }
    if (!buffers.empty()) document_.insert("buffer", std::move(buffers));
  }

  void save_changes() {
    toml::array expectations;
    for (const Saved& buffer : before_) {
      const SparseBytes bytes = read(buffer.address, buffer.bytes.size());
      if (bytes == buffer.bytes) continue;
      toml::table expectation{{"buffer", buffer.name}};
      insert_data_file(expectation, buffer.name + "-after.bin", bytes);
      expectations.push_back(std::move(expectation));
    }
    if (!expectations.empty()) document_.insert("expect", std::move(expectations));
  }

  void write(const Driver::Launch& launch) {
    document_.insert("launch", toml::array{table_of(launch)});
    std::ostringstream text;
    text << document_ << '\n';
    transaction_.stage(file_, text.str());
    transaction_.commit();
  }

 private:
  struct Saved {
    std::string name;
    Address address;
    SparseBytes bytes;
  };

  SparseBytes read(Address address, Bytes size) const {
    return take_snapshot(driver_.streams.side_band(gpu_), address, size);
  }

  /// Returns its path from the launch file.
  std::string save(const std::string& name, const SparseBytes& bytes) {
    const fs::path relative = fs::path(file_.stem().string() + "-data") / name;
    std::error_code ignored;  // Writing the file says what is wrong.
    fs::create_directory(file_.parent_path() / relative.parent_path(), ignored);
    transaction_.stage(file_.parent_path() / relative, {}, bytes);
    return relative.string();
  }

  /// The format is explicit, since device memory may begin with the signature of a .npy file.
  void insert_data_file(toml::table& table, const std::string& name, const SparseBytes& bytes) {
    insert_path(table, "file", save(name, bytes));
    table.insert("format", "raw");
  }

  Driver& driver_;
  GpuIndex gpu_;
  fs::path file_;
  toml::table document_;
  std::vector<Saved> before_;
  FileTransaction transaction_;
};

}  // namespace

void capture(Driver& driver, const Driver::Launch& launch, const std::function<void()>& submit,
             const fs::path& file) {
  const Driver::Function& function = launch.function;
  if (const char* objection = objection_to(driver, launch))
    throw InputError(
        fmt::format("cannot capture {}: {}", demangle(function.kernel->name), objection));
  if (driver.memory.has_host_regions())
    fmt::print(
        stderr,
        "gputlm: warning: a capture has no managed or pinned memory, and faults if it uses any\n");
  // The marker follows the Map commands of new allocations, which belong to no stream.
  const Streams::Event marker = driver.streams.mark(Streams::default_of(function.gpu));
  wait_for_all(driver);
  driver.streams.forget(marker);
  Capture saved(driver, function.gpu, file);
  saved.save_code(*driver.module_of(function), *function.kernel);
  saved.save_buffers();
  // It is written first with no expectations, since a launch that hangs is worth keeping too.
  saved.write(launch);
  submit();
  wait_for_all(driver);
  if (driver.fault()) return;
  saved.save_changes();
  saved.write(launch);
}

}  // namespace gputlm::launch_file
