#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "modules/common/error.h"
#include "modules/common/error_location.h"
#include "platforms/config/toml_file.h"

namespace gputlm {

/// One TOML table with a fixed set of keys. Every error is an InputError with file and line.
class TableReader {
 public:
  TableReader(const toml::node& node, const std::vector<std::string>& keys);

  const toml::node* find(std::string_view key) const { return table_->get(key); }
  const toml::node& require(std::string_view key) const;
  /// The only one of `keys` that is present, or "".
  std::string_view which_of(std::initializer_list<std::string_view> keys) const;

  std::string text(std::string_view key) const;
  /// False if it is absent.
  bool flag(std::string_view key) const;
  std::uint64_t count(std::string_view key, std::uint64_t fallback) const;
  /// A list of whole numbers, for which one number may stand alone.
  std::vector<std::uint64_t> counts(std::string_view key) const;
  /// The tables of [[key]], or the one of [key].
  std::vector<TableReader> tables(std::string_view key, const std::vector<std::string>& keys) const;

  std::string where() const { return location_of(*table_); }
  [[noreturn]] void fail(std::string_view message) const { fail_at(*table_, message); }

 private:
  const toml::table* table_;
};

}  // namespace gputlm
