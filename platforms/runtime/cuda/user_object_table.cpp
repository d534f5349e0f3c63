#include "platforms/runtime/cuda/user_object_table.h"

#include <limits>
#include <utility>

#include "platforms/runtime/cuda/api_error.h"
#include "platforms/runtime/cuda/callback_runner.h"

namespace gputlm::cuda {

UserObject& UserObjectTable::create(HostParameters destructor, unsigned count) {
  require(destructor.function != nullptr);
  validate_count(count);
  const auto destroy = [this, destructor](UserObject* object) {
    objects_.erase(object);
    delete object;
    CallbackRunner::run_detached(destructor);
  };
  const std::shared_ptr<UserObject> object(new UserObject, destroy);
  object->id = next_id_++;
  objects_.insert(object.get());
  retain(object.get(), count);
  return *object;
}

UserObject& UserObjectTable::find(UserObject* handle) const {
  require(objects_.count(handle) != 0);
  return *handle;
}

void UserObjectTable::retain(UserObject* handle, unsigned count) const {
  UserObject& object = find(handle);
  validate_count(count);
  object.program_reference_count += count;
  object.program_reference = object.shared_from_this();
}

void UserObjectTable::release(UserObject* handle, unsigned count) const {
  const std::shared_ptr<UserObject> object = find(handle).shared_from_this();
  validate_count(count);
  require_with_message(count <= object->program_reference_count, Status::kInvalidValue,
                       "cannot release {} references to a user object; the program owns {}", count,
                       object->program_reference_count);
  object->program_reference_count -= count;
  if (object->program_reference_count == 0) object->program_reference.reset();
}

void UserObjectTable::validate_count(unsigned count) {
  constexpr unsigned kMaxCount = std::numeric_limits<int>::max();
  require_with_message(count >= 1 && count <= kMaxCount, Status::kInvalidValue,
                       "the user object reference count is {}; expected 1 to {}", count, kMaxCount);
}

}  // namespace gputlm::cuda
