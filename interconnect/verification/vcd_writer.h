#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "modules/common/types.h"

namespace gputlm {

/// Writes unsigned signals as a value change dump (IEEE 1364) to a stream. A SystemC trace file
/// cannot do that: it owns a descriptor for the whole run, and ignores failed writes.
class VcdWriter {
 public:
  /// `out` must outlive the writer.
  explicit VcdWriter(std::ostream& out) : out_(out) {}

  /// Returns the index of a new signal, whose initial value is 0. Dots in `name` separate scopes.
  /// All signals must be added before the first set_value.
  std::size_t add_signal(const std::string& name, unsigned bit_count);
  /// `time` must not decrease. The last value at each time is the one written.
  void set_value(std::size_t index, std::uint64_t value, Picoseconds time);
  /// Writes the pending changes, and `end_time` as the last timestamp.
  void finish(Picoseconds end_time);

 private:
  struct Signal {
    std::string name;
    std::string identifier;
    unsigned bit_count;
    std::uint64_t value = 0;
    std::uint64_t written_value = 0;
  };

  void write_header();
  void write_changes();
  void write_timestamp();
  void write_value(Signal& signal);

  std::ostream& out_;
  std::vector<Signal> signals_;
  std::vector<std::size_t> changed_indices_;
  Picoseconds time_ = 0;
  Picoseconds written_time_ = 0;
  bool has_header_ = false;
};

}  // namespace gputlm
