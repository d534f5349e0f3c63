#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modules/common/counter.h"

namespace gputlm {

/// Each counter summed over all the units of its kind, under the name "section.counter".
class CounterTotals {
 public:
  using Values = std::vector<std::uint64_t>;
  struct Name {
    std::string key;
    const char* meaning;
  };

  /// `group` must outlive this, and all groups of a section have the same counters.
  void add(std::string_view section, const CounterGroup& group);

  /// Optional. Brings up to date the units that run behind the clock.
  std::function<void()> on_update;
  /// read() does this itself.
  void update_counters() const {
    if (on_update) on_update();
  }

  const std::vector<Name>& names() const { return names_; }
  /// The position of `key` in names() and in Values.
  std::optional<std::size_t> index_of(std::string_view key) const;
  Values read() const;
  /// False for those of copies and links, which go on beside kernels.
  bool is_of_kernels(std::size_t index) const;
  /// For events that sampling has left out.
  void add_estimate(std::size_t index, std::uint64_t count) {
    estimates_.resize(names_.size());
    estimates_[index] += count;
  }
  /// Those that `key` sums, for reading it alone after update_counters(). None for a unit that is
  /// not there.
  std::vector<const Counter*> parts_of(std::string_view key) const;

 private:
  struct Section {
    std::string name;
    std::size_t first;
    std::size_t size;
    std::vector<const Counter*> counters;  // `size` for each group.
  };
  std::vector<Section> sections_;
  std::vector<Name> names_;
  std::map<std::string, std::size_t, std::less<>> indices_;  // By key.
  Values estimates_;
};

}  // namespace gputlm
