#pragma once

#include <ostream>
#include <string>

#include "interconnect/tlm/monitor.h"

namespace gputlm {

/// Writes a line of CSV for each transaction, when it is answered, on any number of sockets.
class Recorder {
 public:
  /// `out` must outlive the monitors.
  explicit Recorder(std::ostream& out, bool writes_header = true);

  std::shared_ptr<Monitor> monitor(const std::string& socket) const;

 private:
  std::ostream& out_;
};

}  // namespace gputlm
