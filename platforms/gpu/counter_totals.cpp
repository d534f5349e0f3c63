#include "platforms/gpu/counter_totals.h"

#include <algorithm>

#include "modules/common/text.h"

namespace gputlm {

void CounterTotals::add(std::string_view section, const CounterGroup& group) {
  auto known = std::find_if(sections_.begin(), sections_.end(),
                            [&](const Section& s) { return s.name == section; });
  if (known == sections_.end()) {
    known =
        sections_.insert(known, {std::string(section), names_.size(), group.member_count(), {}});
    for (std::size_t i = 0; i < known->size; ++i) {
      names_.push_back({known->name + "." + group.member(i).name(), group.member(i).meaning()});
      indices_.emplace(names_.back().key, known->first + i);
    }
  }
  for (std::size_t i = 0; i < known->size; ++i) known->counters.push_back(&group.member(i));
}

std::optional<std::size_t> CounterTotals::index_of(std::string_view key) const {
  const auto found = indices_.find(key);
  return found != indices_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<const Counter*> CounterTotals::parts_of(std::string_view key) const {
  std::vector<const Counter*> parts;
  const std::optional<std::size_t> index = index_of(key);
  for (const Section& section : sections_) {
    if (!index || key.substr(0, key.find('.')) != section.name) continue;
    for (std::size_t i = *index - section.first; i < section.counters.size(); i += section.size)
      parts.push_back(section.counters[i]);
  }
  return parts;
}

bool CounterTotals::is_of_kernels(std::size_t index) const {
  constexpr std::string_view kOthers[] = {"copy_engine", "pcie", "nvlink", "port_"};
  return std::none_of(std::begin(kOthers), std::end(kOthers), [&](std::string_view start) {
    return starts_with(names_[index].key, start);
  });
}

CounterTotals::Values CounterTotals::read() const {
  update_counters();
  Values totals = estimates_;
  totals.resize(names_.size());
  for (const Section& section : sections_) {
    std::uint64_t* const sums = totals.data() + section.first;
    const std::size_t size = section.size;
    for (auto group = section.counters.begin(); group != section.counters.end(); group += size) {
      for (std::size_t i = 0; i < size; ++i) sums[i] += group[i]->value();
    }
  }
  return totals;
}

}  // namespace gputlm
