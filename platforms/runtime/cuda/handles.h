#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>

namespace gputlm::cuda {

/// Objects that the program holds by pointer, which may be dangling or invalid. They are visited
/// in the order of creation, so that results do not depend on host addresses.
template <typename T>
class Handles {
 public:
  T* add(T object) {
    T* handle = &objects_.emplace(next_index_, std::move(object)).first->second;
    indices_[handle] = next_index_++;
    return handle;
  }
  bool contains(const T* handle) const { return indices_.count(handle) != 0; }
  bool remove(const T* handle) {
    const auto entry = indices_.extract(handle);
    return entry && objects_.erase(entry.mapped()) != 0;
  }
  /// `visit` may remove the object that it is given.
  template <typename Visitor>
  void for_each(Visitor visit) {
    for (auto entry = objects_.begin(); entry != objects_.end();) visit((entry++)->second);
  }

 private:
  std::map<std::uint64_t, T> objects_;
  std::unordered_map<const T*, std::uint64_t> indices_;
  std::uint64_t next_index_ = 0;
};

}  // namespace gputlm::cuda
