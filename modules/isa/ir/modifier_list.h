#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gputlm::isa {

/// The modifiers of one PTX or SASS instruction that no handler has consumed yet, in source order
/// and without their dots. A front end rejects an instruction if any remain.
class ModifierList {
 public:
  using Choices = std::initializer_list<std::string_view>;
  using Predicate = std::function<bool(std::string_view)>;

  /// The text of an error for an instruction that has none of `choices`.
  static std::string describe_missing(Choices choices);

  ModifierList() = default;
  explicit ModifierList(std::vector<std::string_view> modifiers)
      : modifiers_(std::move(modifiers)) {}

  bool empty() const { return modifiers_.empty(); }
  std::string_view front() const { return modifiers_.front(); }
  bool contains(std::string_view modifier) const;

  // Each of these removes the first modifier that matches, if there is one.

  bool take(std::string_view modifier);
  /// Returns the modifier's index in `choices`.
  std::optional<unsigned> take_one_of(Choices choices);
  std::optional<std::string_view> take_if(const Predicate& matches);

  // Each of these removes every modifier that matches.

  void remove(Choices choices);
  void remove_with_prefix(std::string_view prefix);
  /// Calls `matches` once for each modifier, in order.
  void remove_if(const Predicate& matches);
  void clear() { modifiers_.clear(); }

 private:
  std::vector<std::string_view> modifiers_;
};

}  // namespace gputlm::isa
