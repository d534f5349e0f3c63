#pragma once

#include <vector>

namespace gputlm {

/// What an SM's unit sends while the SM runs ahead of SystemC's time, perhaps on another host
/// thread. It is held until the window ends, and then delivered in order on the SystemC thread.
template <typename Item>
class WindowBuffer {
 public:
  void push(const Item& item) { items_.push_back(item); }
  /// Calls `deliver(Item&)` for each item, and empties the buffer.
  template <typename Deliver>
  void publish(Deliver deliver) {
    for (Item& item : items_) deliver(item);
    items_.clear();
  }

 private:
  std::vector<Item> items_;
};

}  // namespace gputlm
