// What an L1 preloads for its SM's next window. It changes no result.
#include <utility>

#include "modules/l1/l1.h"

namespace gputlm {

void L1::preload_window(unsigned level, Cycles end, PreloadQueue& queue) {
  // With one lookup for each 16 lines of the directory, preloading them all is faster than missing.
  constexpr Bytes kDirectoryBytesPerLookup = 16 * kHostLineBytes;
  shared_memory_.preload_window(level, queue);
  if (level == 0) {
    l2_port_.preload_queues(queue);
    const std::uint64_t line_count = stats_.global_lines.value();
    cache_.preload_directory(
        queue,
        (line_count - std::exchange(preloaded_line_count_, line_count)) * kDirectoryBytesPerLookup);
    mshr_table_.preload_free_lists(queue);
    queue.add(buffers_.get_free_list_top());
    return queue.add(writes_.get_free_list_top());
  }
  l2_port_.for_each_response(end, [&](const Response& response) {
    if (response.command != Request::kRead) {
      if (level == 1) queue.add(&writes_[response.token]);
    } else if (level == 1) {
      mshr_table_.preload_entry(response.token, queue);
    } else {
      queue.add(response.data, response.wire_bytes);
      mshr_table_.preload_targets(response.token, queue);
      const Cache::Slot slot = mshr_table_.get_cache_slot(response.token);
      if (slot == Cache::kNoSlot) return;
      queue.add(cache_.get_tag_address(slot));
      queue.add(cache_.data(slot) + lowest_bit(response.sectors) * kSectorBytes,
                response.wire_bytes);
    }
  });
}

}  // namespace gputlm
