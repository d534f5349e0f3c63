#pragma once

#include <map>
#include <string>
#include <vector>

namespace gputlm {

/// A value for each path of range names.
template <typename Value>
class RangeTree {
 public:
  /// The parent of the outermost ranges.
  static constexpr std::size_t kRoot = 0;
  struct Entry {
    std::vector<std::string> names;  // Of its ancestors, and then its own.
    Value value{};
  };

  /// Returns the index of the child `name` of node `parent`, which it adds if necessary.
  std::size_t find_child(std::size_t parent, const std::string& name) {
    const auto [child, is_new] = indices_.try_emplace({parent, name}, nodes_.size());
    if (is_new) {
      nodes_[parent].children.push_back(child->second);
      nodes_.push_back({name});
    }
    return child->second;
  }
  Value& operator[](std::size_t index) { return nodes_[index].value; }

  /// Each entry is followed by its descendants. Siblings are in the order of their insertion.
  std::vector<Entry> list_entries() const {
    std::vector<Entry> entries;
    append_descendants(entries, kRoot, {});
    return entries;
  }

 private:
  struct Node {
    std::string name;
    Value value{};
    std::vector<std::size_t> children{};
  };

  void append_descendants(std::vector<Entry>& entries, std::size_t parent,
                          std::vector<std::string> names) const {
    names.emplace_back();
    for (const std::size_t child : nodes_[parent].children) {
      names.back() = nodes_[child].name;
      entries.push_back({names, nodes_[child].value});
      append_descendants(entries, child, names);
    }
  }

  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::map<std::pair<std::size_t, std::string>, std::size_t> indices_;  // By parent and name.
};

}  // namespace gputlm
