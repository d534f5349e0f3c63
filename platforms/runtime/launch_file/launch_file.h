// Launch files: a whole GPU program as TOML. doc/launch-files.md describes the format.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "modules/isa/state/launch.h"
#include "platforms/runtime/launch_file/array.h"

namespace gputlm::launch_file {

struct Buffer {
  std::string where;  // "file:line", for messages.
  std::string name;
  ElementType type;
  std::vector<std::uint64_t> shape;
  std::uint64_t count;
  std::optional<Contents> contents;  // Zeros if there are none.
  bool is_variable;                  // Names a variable of the code instead of new memory.
  Address address = 0;               // Where it must be, unless that is zero.
  bool is_sparse = false;  // Only its nonzero pages are copied in, and checks are untimed.

  Bytes size() const { return count * type.size; }
};

/// A kernel argument: a buffer's address, or a number. Its type is the parameter's.
struct BufferArgument {
  std::size_t buffer;
};
using Argument = std::variant<BufferArgument, Number>;

struct Launch {
  std::string where;
  std::string kernel;
  isa::LaunchShape shape;
  std::vector<Argument> arguments;
  std::uint64_t repeat;
  std::optional<std::vector<Byte>> parameters{};  // In the place of the arguments.
  bool is_cooperative = false;
};

struct Dump {
  std::size_t buffer;
  std::filesystem::path file;
  ArrayFormat format;
};

struct Expectation {
  std::string where;
  std::size_t buffer;
  std::uint64_t offset;  // In elements, as is `count`.
  std::uint64_t count;
  std::variant<Contents, BufferArgument> expected;
  double tolerance;
  double relative_tolerance;
};

struct Plan {
  std::filesystem::path ptx;  // Either of these may be empty.
  std::filesystem::path cubin;
  std::vector<std::filesystem::path> files;  // All that it is made from.
  /// Variables of the code that lie in buffers, by name, and where the file says so.
  std::map<std::string, Address> variable_addresses;
  std::string where_addresses;
  std::vector<Buffer> buffers;
  std::vector<Launch> launches;
  std::vector<Dump> dumps;
  std::vector<Expectation> expectations;
};

/// Throws InputError, naming the file and line.
Plan read_plan(const std::filesystem::path& path);

}  // namespace gputlm::launch_file
