#pragma once

#include <cstdint>
#include <memory>
#include <unordered_set>

#include "platforms/runtime/cuda/abi.h"

namespace gputlm::cuda {

/// A cudaUserObject_t. The program, graphs and running launches share its ownership.
struct UserObject : std::enable_shared_from_this<UserObject> {
  std::uint64_t id = 0;
  std::uint64_t program_reference_count = 0;
  /// Points to this object while `program_reference_count` is not zero.
  std::shared_ptr<UserObject> program_reference;
};

/// The user objects that exist. An invalid handle or count throws CudaApiError.
class UserObjectTable {
 public:
  /// The program gets `count` references. `destructor` runs when the last owner releases it.
  UserObject& create(HostParameters destructor, unsigned count);
  UserObject& find(UserObject* handle) const;
  bool is_empty() const { return objects_.empty(); }
  /// These change the program's references.
  void retain(UserObject* handle, unsigned count) const;
  void release(UserObject* handle, unsigned count) const;

  static void validate_count(unsigned count);

 private:
  std::unordered_set<const UserObject*> objects_;
  std::uint64_t next_id_ = 0;
};

}  // namespace gputlm::cuda
