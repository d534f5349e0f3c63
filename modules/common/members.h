#pragma once

#include <cstddef>
#include <vector>

namespace gputlm {

/// A base for structs whose members enrol themselves, so that each is declared once and can
/// still be listed. It keeps offsets rather than pointers, so a copy lists its own members.
template <typename Member>
class MemberList {
 public:
  void enrol(const Member* member) {
    offsets_.push_back(reinterpret_cast<const char*>(member) - reinterpret_cast<char*>(this));
  }
  std::size_t member_count() const { return offsets_.size(); }
  Member& member(std::size_t index) {
    return *reinterpret_cast<Member*>(reinterpret_cast<char*>(this) + offsets_[index]);
  }
  const Member& member(std::size_t index) const {
    return *reinterpret_cast<const Member*>(reinterpret_cast<const char*>(this) + offsets_[index]);
  }

 private:
  std::vector<std::ptrdiff_t> offsets_;
};

}  // namespace gputlm
