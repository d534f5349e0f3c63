#include "modules/isa/ir/modifier_list.h"

#include "modules/common/text.h"

namespace gputlm::isa {

std::string ModifierList::describe_missing(Choices choices) {
  std::string text =
      choices.size() == 1 ? "expected the modifier" : "expected one of the modifiers";
  for (const std::string_view choice : choices) text.append(" .").append(choice);
  return text;
}

bool ModifierList::contains(std::string_view modifier) const {
  for (const std::string_view present : modifiers_) {
    if (present == modifier) return true;
  }
  return false;
}

bool ModifierList::take(std::string_view modifier) { return take_one_of({modifier}).has_value(); }

std::optional<unsigned> ModifierList::take_one_of(Choices choices) {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
    for (const std::string_view& choice : choices) {
      if (choice != *modifier) continue;
      modifiers_.erase(modifier);
      return &choice - choices.begin();
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> ModifierList::take_if(const Predicate& matches) {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
    const std::string_view text = *modifier;
    if (!matches(text)) continue;
    modifiers_.erase(modifier);
    return text;
  }
  return std::nullopt;
}

void ModifierList::remove(Choices choices) {
  while (take_one_of(choices)) {
  }
}

void ModifierList::remove_with_prefix(std::string_view prefix) {
  remove_if([prefix](std::string_view modifier) { return starts_with(modifier, prefix); });
}

void ModifierList::remove_if(const Predicate& matches) {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end();)
    modifier = matches(*modifier) ? modifiers_.erase(modifier) : modifier + 1;
}

}  // namespace gputlm::isa
