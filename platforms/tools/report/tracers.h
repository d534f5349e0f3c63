#pragma once

#include <memory>
#include <string>

#include "platforms/tools/report/tracing.h"

namespace gputlm {

class Platform;
struct RunFacts;

/// The observers for a Tracing. It must be made before the simulation starts.
class Tracers {
 public:
  /// `earlier_runs` have written to the same journal.
  Tracers(const Tracing& wanted, const Platform& platform, unsigned earlier_runs);
  ~Tracers();

  /// Their lines for the journal.
  std::string finish(const RunFacts& facts);

 private:
  struct Parts;

  Tracing wanted_;
  const Platform& platform_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gputlm
