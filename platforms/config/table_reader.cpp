#include "platforms/config/table_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/text.h"

namespace gputlm {
namespace {

std::uint64_t count_of(const toml::node& node, std::string_view key) {
  const std::optional<std::int64_t> value =
      node.is_number() ? node.value<std::int64_t>() : std::nullopt;
  if (!value || *value < 0)
    fail_at(node,
            fmt::format("'{}' is {}; expected a non-negative integer", key, describe_value(node)));
  return *value;
}

}  // namespace

TableReader::TableReader(const toml::node& node, const std::vector<std::string>& keys)
    : table_(node.as_table()) {
  if (table_ == nullptr)
    fail_at(node, fmt::format("expected a table with keys such as '{}', but found {}", keys[0],
                              describe_value(node)));
  for (const auto& [key, value] : *table_) {
    if (std::count(keys.begin(), keys.end(), key.str()) == 0) {
      fail_at(value, fmt::format("unknown key '{}'{}", key.str(), did_you_mean(key.str(), keys)));
    }
  }
}

const toml::node& TableReader::require(std::string_view key) const {
  if (find(key) == nullptr) fail(fmt::format("'{}' is missing", key));
  return *find(key);
}

std::string_view TableReader::which_of(std::initializer_list<std::string_view> keys) const {
  std::string_view present;
  for (const std::string_view key : keys) {
    if (find(key) == nullptr) continue;
    if (!present.empty()) fail(fmt::format("'{}' and '{}' cannot both be given", present, key));
    present = key;
  }
  return present;
}

std::string TableReader::text(std::string_view key) const {
  const toml::node& node = require(key);
  if (!node.is_string())
    fail_at(node,
            fmt::format("'{}' is {}; expected a string in quotes", key, describe_value(node)));
  return node.as_string()->get();
}

bool TableReader::flag(std::string_view key) const {
  const toml::node* const node = find(key);
  if (node != nullptr && !node->is_boolean())
    fail_at(*node, fmt::format("'{}' is {}; expected true or false", key, describe_value(*node)));
  return node != nullptr && node->value_or(false);
}

std::uint64_t TableReader::count(std::string_view key, std::uint64_t fallback) const {
  return find(key) != nullptr ? count_of(*find(key), key) : fallback;
}

std::vector<std::uint64_t> TableReader::counts(std::string_view key) const {
  const toml::node& node = require(key);
  if (!node.is_array()) return {count_of(node, key)};
  std::vector<std::uint64_t> values;
  for (const toml::node& item : *node.as_array()) values.push_back(count_of(item, key));
  return values;
}

std::vector<TableReader> TableReader::tables(std::string_view key,
                                             const std::vector<std::string>& keys) const {
  std::vector<TableReader> readers;
  const toml::node* node = find(key);
  if (node != nullptr && node->is_array()) {
    for (const toml::node& item : *node->as_array()) readers.emplace_back(item, keys);
  } else if (node != nullptr) {
    readers.emplace_back(*node, keys);
  }
  return readers;
}

}  // namespace gputlm
