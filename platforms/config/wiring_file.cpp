#include "platforms/config/wiring_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "interconnect/link/pcie.h"
#include "modules/common/text.h"
#include "platforms/config/table_reader.h"

namespace gputlm {
namespace {

constexpr Range kLinks{1, 64};
constexpr std::size_t kMostEntries = 8192;

/// A name such as "gpu3", or a range such as "gpu0-7".
void add_nodes(std::set<Node>& nodes, const toml::node& item,
               std::initializer_list<Node::Kind> kinds) {
  if (!item.is_string())
    fail_at(item,
            fmt::format("expected a name in quotes, such as \"gpu0\" or \"gpu0-7\", but found {}",
                        describe_value(item)));
  const std::string_view text = trim(item.as_string()->get());
  const std::string_view word = text.substr(0, text.find_first_of("0123456789"));
  const char* const end = text.data() + text.size();
  unsigned first = 0;
  std::from_chars_result read = std::from_chars(text.data() + word.size(), end, first);
  unsigned last = first;
  if (read.ptr != end && *read.ptr == '-' && read.ec == std::errc())
    read = std::from_chars(read.ptr + 1, end, last);

  std::string known;
  for (const Node::Kind kind : kinds) {
    known += fmt::format("{}{}{}", known.empty() ? "" : ", ", Node::kNames[kind],
                         kind == Node::kHost ? "" : "N");
    if (word != Node::kNames[kind]) continue;
    if (kind == Node::kHost ? word != text : read.ec != std::errc() || read.ptr != end) continue;
    if (first > last || last >= Node::kMostOfAKind)
      fail_at(item, fmt::format(
                        "invalid indices in '{}'; expected an ascending range from 0 to at most {}",
                        text, Node::kMostOfAKind - 1));
    for (unsigned index = first; index <= last; ++index) nodes.insert({kind, index});
    return;
  }
  fail_at(item, fmt::format("'{}' is not one of {}, where N is an index or a range such as 0-7",
                            text, known));
}

/// Every chip of `from` with every other one of `to`.
std::set<std::pair<Node, Node>> pairs_of(const TableReader& entry,
                                         std::initializer_list<Node::Kind> kinds) {
  const auto nodes_of = [&](std::string_view key) {
    std::set<Node> nodes;
    const toml::node& value = entry.require(key);
    if (!value.is_array()) {
      add_nodes(nodes, value, kinds);
      return nodes;
    }
    for (const toml::node& item : *value.as_array()) add_nodes(nodes, item, kinds);
    return nodes;
  };
  std::set<std::pair<Node, Node>> pairs;
  const std::set<Node> from = nodes_of("from");
  for (const Node second : nodes_of("to")) {
    for (const Node first : from) {
      if (first != second) pairs.insert(std::minmax({first, second}));
    }
  }
  if (pairs.empty()) entry.fail("'from' and 'to' do not name two different chips");
  return pairs;
}

unsigned count_in(const TableReader& entry, std::string_view key, Range range, unsigned fallback) {
  const std::uint64_t value = entry.count(key, fallback);
  if (entry.find(key) != nullptr && (value < range.min || value > range.max))
    fail_at(*entry.find(key),
            fmt::format("'{}' must be from {} to {}, but is {}", key, range.min, range.max, value));
  return value;
}

}  // namespace

Wiring read_wiring(const toml::node& topology) {
  const TableReader table(topology, {"pcie", "nvlink"});
  Wiring wiring;
  for (const TableReader& entry : table.tables("pcie", {"from", "to", "lanes", "generation"})) {
    const Wiring::Width width{count_in(entry, "lanes", PcieConfig::kLanes, 0),
                              count_in(entry, "generation", PcieConfig::kGenerations, 0)};
    for (const auto& ends : pairs_of(entry, {Node::kHost, Node::kGpu, Node::kPcieSwitch})) {
      if (!wiring.pcie.emplace(ends, width).second)
        entry.fail(fmt::format("{} and {} have a PCIe link already", ends.first.name(),
                               ends.second.name()));
    }
  }
  const std::vector<TableReader> entries = table.tables("nvlink", {"from", "to", "links"});
  if (entries.size() > kMostEntries)
    table.fail(fmt::format("topology.nvlink has {} entries; the maximum is {}", entries.size(),
                           kMostEntries));
  for (const TableReader& entry : entries) {
    const unsigned links = count_in(entry, "links", kLinks, 1);
    for (const auto& ends : pairs_of(entry, {Node::kGpu, Node::kNvSwitch})) {
      if ((wiring.nvlink[ends].count += links) > kLinks.max)
        entry.fail(fmt::format("{} and {} have {} NVLinks between them; the maximum is {}",
                               ends.first.name(), ends.second.name(), wiring.nvlink[ends].count,
                               kLinks.max));
    }
  }
  if (table.find("pcie") == nullptr && table.find("nvlink") == nullptr)
    table.fail("expected [[topology.pcie]] or [[topology.nvlink]]");
  return wiring;
}

std::string to_toml(const Wiring& wiring) {
  std::string text;
  const auto write = [&text](const char* kind, const char* count_key, const Wiring::Links& links) {
    for (const auto& [ends, width] : links) {
      text += fmt::format("\n[[topology.{}]]\nfrom = \"{}\"\nto = \"{}\"\n", kind,
                          ends.first.name(), ends.second.name());
      if (width.count != 0) text += fmt::format("{} = {}\n", count_key, width.count);
      if (width.generation != 0) text += fmt::format("generation = {}\n", width.generation);
    }
  };
  write("pcie", "lanes", wiring.pcie);
  write("nvlink", "links", wiring.nvlink);
  return text;
}

}  // namespace gputlm
