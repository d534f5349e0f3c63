#include "platforms/tools/report/short_name.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string_view>

#include "modules/common/join.h"
#include "modules/common/text.h"

namespace gputlm {
namespace {

/// Template arguments that are nested more deeply are dropped, which bounds the recursion.
constexpr unsigned kMaxTemplateDepth = 32;
/// Names that this many added identifiers do not tell apart are numbered.
constexpr unsigned kMaxAddedWords = 3;
constexpr std::size_t kMaxFunctorTerms = 32;

/// A function, a type or a constant, without its qualifiers. A lambda is the function that encloses
/// it, with that function's template arguments, or else with the lambda's parameter types.
struct Term {
  std::string word;
  std::vector<Term> arguments{};
  bool is_lambda = false;
  bool is_in_std = false;
};

/// Splits `text` at each `separator` that is outside all brackets.
std::vector<std::string_view> split_outside_brackets(std::string_view text,
                                                     std::string_view separator) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (std::string_view("<({[").find(text[i]) != std::string_view::npos) ++depth;
    if (std::string_view(">)}]").find(text[i]) != std::string_view::npos) --depth;
    if (depth != 0 || i < start || !starts_with(text.substr(i), separator)) continue;
    parts.push_back(trim(text.substr(start, i - start)));
    start = i + separator.size();
  }
  parts.push_back(trim(text.substr(start)));
  return parts;
}

/// Returns what is between the first `open` in `text` and the matching `close`.
std::string_view get_bracket_contents(std::string_view text, char open, char close) {
  take_until(text, {&open, 1});
  std::size_t end = 0;
  for (int depth = 1; end < text.size(); ++end) {
    depth += text[end] == open ? 1 : text[end] == close ? -1 : 0;
    if (depth == 0) break;
  }
  return text.substr(0, end);
}

Term parse_term(std::string_view text, unsigned depth);

std::vector<Term> parse_terms(std::string_view list, unsigned depth) {
  std::vector<Term> terms;
  if (depth >= kMaxTemplateDepth) return terms;
  for (const std::string_view item : split_outside_brackets(list, ",")) {
    if (!item.empty()) terms.push_back(parse_term(item, depth + 1));
  }
  return terms;
}

/// `scope` is one component of a qualified name: word<arguments>(parameters).
Term parse_scope(std::string_view scope, unsigned depth) {
  // A constant of an enumeration or of a small type is printed with a cast.
  if (starts_with(scope, "("))
    scope.remove_prefix(std::min(scope.size(), get_bracket_contents(scope, '(', ')').size() + 2));
  const std::size_t end = std::min(scope.find_first_of("<("), scope.size());
  Term term{std::string(trim(scope.substr(0, end)))};
  if (starts_with(scope.substr(end), "<"))
    term.arguments = parse_terms(get_bracket_contents(scope, '<', '>'), depth);
  return term;
}

Term parse_term(std::string_view text, unsigned depth) {
  const std::vector<std::string_view> scopes = split_outside_brackets(text, "::");
  const auto is_lambda = [](std::string_view scope) { return starts_with(scope, "{lambda"); };
  const auto named_scope =
      std::find_if(scopes.rbegin(), scopes.rend(), [&](std::string_view scope) {
        return !is_lambda(scope) && !starts_with(scope, "operator()");
      });
  Term term = named_scope != scopes.rend() ? parse_scope(*named_scope, depth) : Term{"lambda"};
  term.is_in_std = scopes[0] == "std";
  term.is_lambda = is_lambda(scopes.back());
  if (term.is_lambda && term.arguments.empty())
    term.arguments = parse_terms(get_bracket_contents(scopes.back(), '(', ')'), depth);
  return term;
}

std::string format_term(const Term& term) {
  std::vector<std::string> arguments;
  for (const Term& argument : term.arguments) arguments.push_back(format_term(argument));
  return arguments.empty() ? term.word : term.word + "<" + join_items(arguments, ", ") + ">";
}

/// Appends `terms` and their arguments in the order of the text.
void flatten_terms(std::vector<const Term*>& flat, const Term* terms, std::size_t count) {
  for (const Term* term = terms; term != terms + count; ++term) {
    flat.push_back(term);
    flatten_terms(flat, term->arguments.data(), term->arguments.size());
  }
}

bool is_constant(const std::string& word) {
  return word.empty() || word == "true" || word == "false" || word[0] == '-' ||
         std::isdigit(static_cast<unsigned char>(word[0])) != 0;
}

bool is_compound(const Term& term) { return term.is_lambda || !term.arguments.empty(); }

/// Returns the functor and the element type within `argument`. Adapters wrap a functor, so it is a
/// lambda or an innermost template, and the longest name among those is the most specific. An
/// argument with more than kMaxFunctorTerms is a configuration, which its outermost template names
/// best. Integer types are more often indices than elements.
std::set<std::string> find_essential_words(const Term& argument) {
  static constexpr std::string_view kIndexTypes[] = {"int", "unsigned int", "long",
                                                     "unsigned long"};
  std::vector<const Term*> terms;
  flatten_terms(terms, &argument, 1);
  std::string functor;
  std::string element_type;
  for (const Term* term : terms) {
    if (is_compound(*term)) {
      const bool is_innermost =
          std::none_of(term->arguments.begin(), term->arguments.end(), is_compound);
      if (is_innermost && term->word.size() > functor.size()) functor = term->word;
    } else if (element_type.empty() && !is_constant(term->word) &&
               std::count(std::begin(kIndexTypes), std::end(kIndexTypes), term->word) == 0) {
      element_type = term->word;
    }
  }
  return {terms.size() > kMaxFunctorTerms ? argument.word : functor, element_type};
}

std::string elide_middle(const std::string& word) {
  constexpr std::size_t kTailLength = kShortNameLength / 3;
  if (word.size() <= kShortNameLength) return word;
  return word.substr(0, kShortNameLength - kTailLength - 3) + "..." +
         word.substr(word.size() - kTailLength);
}

/// A name, and the identifiers of its template arguments that its abbreviation shows.
class Abbreviation {
 public:
  explicit Abbreviation(const std::string& name) : stem_(name) {
    if (name.size() <= kShortNameLength) return;
    const Term kernel = parse_term(name, 0);
    stem_ = format_term(kernel);
    if (stem_.size() <= kShortNameLength) return;
    stem_ = elide_middle(kernel.word);
    words_ = list_words(kernel.arguments.data(), kernel.arguments.size());
    const auto functor =
        std::find_if(kernel.arguments.begin(), kernel.arguments.end(),
                     [](const Term& term) { return is_compound(term) && !term.is_in_std; });
    if (functor != kernel.arguments.end()) shown_words_ = find_essential_words(*functor);
    for (const Term& argument : kernel.arguments) {
      if (argument.is_in_std && argument.word == "array") continue;
      for (const std::string& word : list_words(&argument, 1)) show_word_if_it_fits(word);
    }
  }

  std::string format() const {
    std::vector<std::string> shown;
    for (const std::string& word : words_) {
      if (shown_words_.count(word) != 0) shown.push_back(elide_middle(word));
    }
    return shown.empty() ? stem_ : stem_ + "<" + join_items(shown, ", ") + ">";
  }

  /// Shows the first word that some member of `group` lacks.
  void show_distinguishing_word(const std::vector<Abbreviation*>& group) {
    const auto word = std::find_if(words_.begin(), words_.end(), [&](const std::string& candidate) {
      return std::any_of(group.begin(), group.end(), [&](const Abbreviation* other) {
        return std::count(other->words_.begin(), other->words_.end(), candidate) == 0;
      });
    });
    if (word != words_.end()) shown_words_.insert(*word);
  }

 private:
  static std::vector<std::string> list_words(const Term* terms, std::size_t count) {
    std::vector<const Term*> flat;
    flatten_terms(flat, terms, count);
    std::set<std::string> seen{""};
    std::vector<std::string> words;
    for (const Term* term : flat) {
      if (seen.insert(term->word).second) words.push_back(term->word);
    }
    return words;
  }

  void show_word_if_it_fits(const std::string& word) {
    if (!is_constant(word) && format().size() + word.size() + 2 <= kShortNameLength)
      shown_words_.insert(word);
  }

  std::string stem_;
  std::vector<std::string> words_;  // Distinct. None if stem_ is the whole abbreviation.
  std::set<std::string> shown_words_;
};

std::map<std::string, std::vector<Abbreviation*>> group_by_text(
    std::vector<Abbreviation>& abbreviations) {
  std::map<std::string, std::vector<Abbreviation*>> groups;
  for (Abbreviation& abbreviation : abbreviations)
    groups[abbreviation.format()].push_back(&abbreviation);
  return groups;
}

}  // namespace

std::vector<std::string> abbreviate_names(const std::vector<std::string>& names) {
  std::vector<Abbreviation> abbreviations(names.begin(), names.end());
  for (unsigned count = 0; count < kMaxAddedWords; ++count) {
    for (const auto& [text, group] : group_by_text(abbreviations)) {
      for (Abbreviation* member : group) member->show_distinguishing_word(group);
    }
  }
  std::vector<std::string> results(names.size());
  for (const auto& [text, group] : group_by_text(abbreviations)) {
    for (std::size_t i = 0; i < group.size(); ++i)
      results[group[i] - abbreviations.data()] =
          group.size() == 1 ? text : fmt::format("{} #{}", text, i + 1);
  }
  return results;
}

}  // namespace gputlm
