#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>

#include "modules/common/os/files.h"
#include "modules/common/quantity.h"
#include "modules/common/text.h"
#include "platforms/config/table_reader.h"
#include "platforms/runtime/launch_file/array_file.h"
#include "platforms/runtime/launch_file/array_format.h"
#include "platforms/runtime/launch_file/launch_file.h"

namespace gputlm::launch_file {
namespace fs = std::filesystem;
namespace {

Number number_of(const toml::node& node) {
  if (node.is_integer()) return {static_cast<Real>(node.as_integer()->get()), false};
  if (node.is_boolean()) return {static_cast<Real>(node.as_boolean()->get()), false};
  if (!node.is_floating_point()) fail_at(node, "expected a number, not in quotes");
  return {node.as_floating_point()->get(), true};
}

Real real_in(const TableReader& table, std::string_view key, Real fallback) {
  return table.find(key) != nullptr ? number_of(*table.find(key)).value : fallback;
}

constexpr std::uint64_t kMaxElements = std::uint64_t{1} << 42;
constexpr std::size_t kMaxDimensions = 32;
constexpr std::uint64_t kMaxExtent = std::numeric_limits<std::uint32_t>::max();

/// What a table says of an array's elements.
struct Source {
  std::optional<ElementType> type;
  std::optional<Contents> contents;
  std::vector<std::uint64_t> shape;  // Of a .npy file.

  /// How many elements there are, if they are listed rather than generated.
  std::optional<std::uint64_t> count() const {
    const SparseBytes* bytes = contents ? std::get_if<SparseBytes>(&*contents) : nullptr;
    return bytes != nullptr ? std::optional(bytes->size() / type->size) : std::nullopt;
  }
};

SparseBytes listed_values(const toml::node& node, ElementType type) {
  if (!node.is_array()) fail_at(node, "'values' must be a list of numbers");
  std::string bytes;
  for (const toml::node& item : *node.as_array()) {
    const Real value = number_of(item).value;
    bytes.resize(bytes.size() + type.size);
    try {
      type.store(value, &bytes[bytes.size() - type.size]);
    } catch (const InputError& error) {
      fail_at(item, error.what());
    }
  }
  return SparseBytes(bytes);
}

std::optional<ArrayFormat> read_format(const TableReader& table) {
  if (table.find("format") == nullptr) return std::nullopt;
  const std::string name = table.text("format");
  if (name != "npy" && name != "raw")
    table.fail(fmt::format("'format' is '{}'; expected 'npy' or 'raw'", name));
  return name == "npy" ? ArrayFormat::kNpy : ArrayFormat::kRaw;
}

/// TOML strings are UTF-8, so any other path is written as the list of its bytes.
fs::path read_path(const TableReader& table, std::string_view key) {
  if (!table.require(key).is_array()) return table.text(key);
  std::string path;
  for (const toml::node& item : *table.require(key).as_array()) {
    const std::int64_t byte = item.value_exact<std::int64_t>().value_or(0);
    if (byte < 1 || byte > 255)
      fail_at(item,
              fmt::format("'{}' must be text in quotes, or a list of bytes from 1 to 255", key));
    path.push_back(static_cast<char>(byte));
  }
  return path;
}

Random random_rule(const toml::node& node, ElementType type) {
  const TableReader table(node, {"min", "max", "seed"});
  const Random rule{real_in(table, "min", 0), real_in(table, "max", 1), table.count("seed", 0)};
  if (!(rule.min <= rule.max))
    table.fail(fmt::format("'min' ({}) must not be more than 'max' ({})", rule.min, rule.max));
  char scratch[sizeof(std::uint64_t)];
  for (const Real limit : {rule.min, rule.max})
    located(table.where(), [&] { type.store(limit, scratch); });
  return rule;
}

Dim3 extent(const TableReader& table, std::string_view key) {
  std::vector<std::uint64_t> sizes = table.counts(key);
  if (sizes.empty() || sizes.size() > 3 ||
      *std::max_element(sizes.begin(), sizes.end()) > kMaxExtent) {
    fail_at(table.require(key),
            fmt::format("'{}' must be one to three numbers of at most {}", key, kMaxExtent));
  }
  sizes.resize(3, 1);
  return {static_cast<std::uint32_t>(sizes[0]), static_cast<std::uint32_t>(sizes[1]),
          static_cast<std::uint32_t>(sizes[2])};
}

std::vector<Byte> bytes_in_hex(const std::string& digits, const toml::node& node) {
  std::vector<Byte> bytes(ceil_div(digits.size(), 2));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    // An odd digit at the end is followed by the terminator, which stops it short.
    const char* const end = digits.c_str() + 2 * i + 2;
    if (std::from_chars(end - 2, end, bytes[i], 16).ptr != end)
      fail_at(node, "expected two hexadecimal digits for each byte");
  }
  return bytes;
}

class PlanReader {
 public:
  explicit PlanReader(const fs::path& path) : directory_(path.parent_path()) {
    plan_.files.push_back(path);
  }

  Plan read(const toml::table& document) {
    if (document.contains("extends"))
      fail_at(document, "this describes a GPU, not a launch; give it with --gpu");
    const TableReader top(document,
                          {"ptx", "cubin", "addresses", "buffer", "launch", "dump", "expect"});
    if (document.contains("cubin"))
      plan_.cubin = plan_.files.emplace_back(directory_ / read_path(top, "cubin"));
    if (document.contains("ptx") || plan_.cubin.empty())
      plan_.ptx = plan_.files.emplace_back(directory_ / read_path(top, "ptx"));
    if (const toml::node* addresses = top.find("addresses")) read_addresses(*addresses);
    for (const TableReader& table :
         top.tables("buffer", {"name", "type", "count", "shape", "variable", "address", "fill",
                               "sequence", "random", "values", "file", "format", "sparse"})) {
      read_buffer(table);
    }
    for (const TableReader& table :
         top.tables("launch", {"kernel", "grid", "block", "cluster", "shared", "args", "parameters",
                               "repeat", "carve_out", "cooperative"}))
      read_launch(table);
    for (const TableReader& table : top.tables("dump", {"buffer", "file", "format"}))
      read_dump(table);
    for (const TableReader& table :
         top.tables("expect", {"buffer", "offset", "count", "fill", "sequence", "random", "values",
                               "file", "format", "equals", "tolerance", "relative_tolerance"})) {
      read_expectation(table);
    }
    if (plan_.launches.empty()) top.fail("there is no [[launch]]");
    return std::move(plan_);
  }

 private:
  Source read_source(const TableReader& table, std::optional<ElementType> type) {
    const std::string_view kind =
        table.which_of({"fill", "sequence", "random", "values", "file", "equals"});
    if (kind == "file") return read_file_source(table, type);
    if (table.find("format") != nullptr) table.fail("'format' needs 'file'");
    if (!type) table.fail("'type' is missing");
    Source source{type, std::nullopt, {}};
    if (kind == "fill") source.contents = Sequence{real_in(table, "fill", 0), 0, 0};
    if (kind == "values") source.contents = listed_values(table.require(kind), *type);
    if (kind == "random") source.contents = random_rule(table.require(kind), *type);
    if (kind == "sequence") {
      const TableReader rule(table.require(kind), {"start", "step", "period"});
      source.contents =
          Sequence{real_in(rule, "start", 0), real_in(rule, "step", 1), rule.count("period", 0)};
    }
    return source;
  }

  Source read_file_source(const TableReader& table, std::optional<ElementType> type) {
    const fs::path path = plan_.files.emplace_back(directory_ / read_path(table, "file"));
    const std::optional<ArrayFormat> format = read_format(table);
    ArrayFile file =
        located(location_of(table.require("file")), [&] { return read_array(path, type, format); });
    if (!type && !file.type) table.fail("'type' is missing, and a raw file does not say it");
    if (!type) type = file.type;
    const bool holds_bits =
        type->kind == ElementType::kBFloat && file.type && file.type->name == "u16";
    if (file.type && file.type->name != type->name && !holds_bits) {
      table.fail(fmt::format("'{}' holds {}, but the buffer is {}", path.string(), file.type->name,
                             type->name));
    }
    if (file.bytes.size() % type->size != 0) {
      table.fail(fmt::format("the {} bytes of '{}' are not a whole number of {}", file.bytes.size(),
                             path.string(), type->name));
    }
    return {type, std::move(file.bytes), file.shape};
  }

  void read_addresses(const toml::node& node) {
    if (!node.is_table()) fail_at(node, "'addresses' must be a table of variables");
    plan_.where_addresses = location_of(node);
    for (const auto& [name, address] : *node.as_table()) {
      if (address.value_exact<std::int64_t>().value_or(0) <= 0)
        fail_at(address, "expected an address");
      plan_.variable_addresses[std::string(name.str())] = address.as_integer()->get();
    }
  }

  void read_buffer(const TableReader& table) {
    const std::string name = table.text("name");
    if (!indices_.emplace(name, plan_.buffers.size()).second)
      table.fail(fmt::format("there is already a buffer '{}'", name));
    std::optional<ElementType> type;
    if (table.find("type") != nullptr) {
      type = located(location_of(*table.find("type")),
                     [written = table.text("type")] { return ElementType::named(written); });
    }
    Source source = read_source(table, type);
    std::vector<std::uint64_t> shape = source.shape;
    if (const std::string_view key = table.which_of({"count", "shape"}); !key.empty())
      shape = table.counts(key);
    if (shape.empty() && !source.count()) table.fail("'count' is missing");
    if (shape.empty()) shape = {*source.count()};

    std::uint64_t count = 1;
    for (const std::uint64_t size : shape) {
      if (__builtin_mul_overflow(count, size, &count) || count == 0 || count > kMaxElements ||
          shape.size() > kMaxDimensions) {
        table.fail(fmt::format("a buffer has 1 to {} elements, in at most {} dimensions",
                               kMaxElements, kMaxDimensions));
      }
    }
    require_count(table, source, count);
    plan_.buffers.push_back({table.where(), name, *source.type, shape, count,
                             std::move(source.contents), real_in(table, "variable", 0) != 0,
                             table.count("address", 0), table.flag("sparse")});
    if (plan_.buffers.back().is_sparse && plan_.buffers.back().is_variable)
      table.fail("'sparse' cannot be true for a variable, whose initialiser would remain");
    if (table.which_of({"variable", "address"}) == "address" && plan_.buffers.back().address == 0)
      table.fail("'address' cannot be 0; leave it out to have one chosen");
  }

  static void require_count(const TableReader& table, const Source& source, std::uint64_t count) {
    if (source.count().value_or(count) != count)
      table.fail(fmt::format("{} elements are given, but {} are needed", *source.count(), count));
  }

  void read_launch(const TableReader& table) {
    Launch launch{table.where(),
                  table.text("kernel"),
                  {extent(table, "grid"), extent(table, "block")},
                  {},
                  table.count("repeat", 1)};
    if (table.find("cluster") != nullptr) {
      launch.shape.cluster = extent(table, "cluster");
      if (!launch.shape.has_clusters()) table.fail("'cluster' must be at least 1");
    }
    if (launch.repeat == 0) table.fail("'repeat' must be at least 1");
    if (const toml::node* shared = table.find("shared")) {
      const Bytes size = located(
          location_of(*shared), [&] { return parse_quantity(scalar_text(*shared), Unit::kBytes); });
      if (size > kMaxExtent)
        fail_at(*shared, fmt::format("'shared' is too large: {} bytes; expected at most {}", size,
                                     kMaxExtent));
      launch.shape.dynamic_shared_bytes = size;
    }
    launch.is_cooperative = table.flag("cooperative");
    if (const std::uint64_t percent = table.count("carve_out", 0); percent > 100)
      table.fail(fmt::format("'carve_out' is {}; expected a percentage from 0 to 100", percent));
    if (table.find("carve_out") != nullptr)
      launch.shape.preferred_carve_out = static_cast<std::int32_t>(table.count("carve_out", 0));
    if (table.which_of({"args", "parameters"}) == "parameters")
      launch.parameters = bytes_in_hex(table.text("parameters"), table.require("parameters"));
    if (const toml::node* arguments = table.find("args")) {
      if (!arguments->is_array())
        fail_at(*arguments, "'args' must be a list of buffer names and numbers");
      for (const toml::node& argument : *arguments->as_array()) {
        launch.arguments.push_back(argument.is_string()
                                       ? Argument(BufferArgument{buffer_named(argument)})
                                       : number_of(argument));
      }
    }
    plan_.launches.push_back(std::move(launch));
  }

  void read_dump(const TableReader& table) {
    const std::size_t index = buffer_named(table.require("buffer"));
    const fs::path path = directory_ / read_path(table, "file");
    located(table.where(), [&] { require_writable(path); });
    std::optional<ArrayFormat> format = read_format(table);
    if (!format)
      format = located(fmt::format("{}: cannot write '{}'", table.where(), path.string()),
                       [&] { return detect_array_format(path, plan_.buffers[index].type, {}); });
    plan_.dumps.push_back({index, path, *format});
  }

  void read_expectation(const TableReader& table) {
    const std::size_t index = buffer_named(table.require("buffer"));
    const Buffer& buffer = plan_.buffers[index];
    Source source = read_source(table, buffer.type);
    const std::uint64_t offset = table.count("offset", 0);
    const std::uint64_t rest = buffer.count - std::min(offset, buffer.count);
    // A short list checks only its own elements; a file must not do so by accident.
    const std::uint64_t count =
        table.count("count", table.find("values") != nullptr ? *source.count() : rest);
    if (count == 0 || count > rest)
      table.fail(fmt::format(
          "the range of {} elements at offset {} is empty, or goes beyond the {} elements of '{}'",
          count, offset, buffer.count, buffer.name));
    require_count(table, source, count);

    Expectation expectation{table.where(),
                            index,
                            offset,
                            count,
                            BufferArgument{},
                            static_cast<double>(real_in(table, "tolerance", 0)),
                            static_cast<double>(real_in(table, "relative_tolerance", 0))};
    if (!(expectation.tolerance >= 0 && expectation.relative_tolerance >= 0))
      table.fail("a tolerance cannot be negative");
    if (source.contents) {
      expectation.expected = std::move(*source.contents);
    } else if (table.find("equals") != nullptr) {
      const std::size_t other = buffer_named(table.require("equals"));
      if (plan_.buffers[other].type.name != buffer.type.name ||
          plan_.buffers[other].count != buffer.count) {
        table.fail(fmt::format(
            "the two buffers differ in type or count: '{}' has {} of {}, and '{}' has {} of {}",
            buffer.name, buffer.count, buffer.type.name, plan_.buffers[other].name,
            plan_.buffers[other].count, plan_.buffers[other].type.name));
      }
      expectation.expected = BufferArgument{other};
    } else {
      table.fail("one of 'values', 'fill', 'sequence', 'random', 'file' and 'equals' is needed");
    }
    plan_.expectations.push_back(std::move(expectation));
  }

  std::size_t buffer_named(const toml::node& node) const {
    const std::string name = scalar_text(node);
    if (const auto found = indices_.find(name); found != indices_.end()) return found->second;
    std::vector<std::string> names;
    for (const Buffer& buffer : plan_.buffers) names.push_back(buffer.name);
    fail_at(node, fmt::format("there is no buffer '{}'{}", name, did_you_mean(name, names)));
  }

  fs::path directory_;
  Plan plan_;
  std::map<std::string, std::size_t> indices_;
};

}  // namespace

Plan read_plan(const fs::path& path) { return PlanReader(path).read(read_toml(path)); }

}  // namespace gputlm::launch_file
