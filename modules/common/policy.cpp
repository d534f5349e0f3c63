#include "modules/common/policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "modules/common/error.h"

namespace gputlm {
namespace {

struct Registry {
  std::map<std::pair<std::string, std::string_view>, PolicyType> types;  // By name and kind.
  std::string mistake;
};
Registry& registry() {
  static auto& all = *new Registry;  // Configs are made until a program's very end.
  return all;
}

}  // namespace

void add_policy_type(const PolicyType& type) {
  const std::string name = type.name;
  const std::string_view kind = type.kind;
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
    registry().mistake =
        fmt::format("invalid {} policy name '{}'; expected lower-case letters, digits, '_' and '-'",
                    kind, name);
  } else if (!registry().types.try_emplace({name, kind}, type).second) {
    registry().mistake = fmt::format("two {} policies are named '{}'", kind, name);
  }
}

std::vector<std::string> policy_names(std::string_view kind, const std::string& initial) {
  std::vector<std::string> names{initial};
  for (const auto& [key, type] : registry().types) {
    if (type.kind == kind && type.name != initial) names.push_back(type.name);
  }
  return names;
}

PolicySettings::PolicySettings() {
  if (!registry().mistake.empty()) throw InputError(registry().mistake);
  for (const auto& [key, type] : registry().types)
    entries_.push_back({&type, type.copy_params ? type.copy_params(nullptr) : nullptr});
}

PolicySettings::PolicySettings(const PolicySettings& other) : entries_(other.entries_) {
  for (Entry& entry : entries_) {
    if (entry.params) entry.params = entry.type->copy_params(entry.params.get());
  }
}

PolicySettings& PolicySettings::operator=(const PolicySettings& other) {
  if (this != &other) PolicySettings(other).entries_.swap(entries_);
  return *this;
}

const PolicySettings::Entry* PolicySettings::find(std::string_view kind,
                                                  std::string_view name) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return entry.type->kind == kind && entry.type->name == name;
  });
  return found != entries_.end() ? &*found : nullptr;
}

}  // namespace gputlm
