#pragma once

#include <algorithm>
#include <vector>

#include "modules/common/origin.h"
#include "modules/common/policy.h"
#include "modules/dram/dram_device.h"

namespace gputlm {

/// Chooses which of a controller's reads, or which of its writes, goes next.
class DramSchedulingPolicy : public Policy {
 public:
  static constexpr const char* kKind = DramConfig::kSchedulingKind;

  struct Request {
    DramDevice::Location location;
    Bytes size;
    Origin origin;        // Of the access that missed.
    std::uint32_t token;  // The controller's.
  };
  struct Queue {
    const std::vector<Request>& requests;  // Oldest first, and not empty.
    bool writes;
    const DramDevice& device;
    Picoseconds now;

    /// When the data bus could take any of them.
    Picoseconds earliest() const { return std::max(now, device.bus_ready_at(writes)); }
    Picoseconds ready_at(const Request& request) const {
      return std::max(device.bank_ready_at(request.location, now), earliest());
    }
  };

  /// Returns an index. If that request cannot start soon, the policy is asked again later.
  virtual std::size_t choose(const Queue& queue) = 0;
  /// The controller has committed to it.
  virtual void on_served(const Request& /*request*/) {}
};

/// Places a channel's addresses in banks and rows. With none, a hash of the row picks the bank.
class BankMappingPolicy : public Policy {
 public:
  static constexpr const char* kKind = DramConfig::kMappingKind;

  /// It affects only time. The bank is taken modulo dram.banks.
  virtual DramDevice::Location locate(Address address, const DramConfig& config) = 0;
};

struct DramPolicies {
  std::unique_ptr<DramSchedulingPolicy> scheduling;
  std::unique_ptr<BankMappingPolicy> mapping = nullptr;
};

}  // namespace gputlm
