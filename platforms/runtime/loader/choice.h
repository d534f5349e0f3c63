// Whether a module's kernels run from SASS or from PTX.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "modules/isa/ptx/source.h"
#include "platforms/runtime/driver/driver.h"
#include "platforms/runtime/loader/image_error.h"
#include "platforms/runtime/loader/toolkit.h"
#include "platforms/system/isa_choice.h"

namespace gputlm::code {

struct CubinFile {
  std::string bytes;
  std::string name;
};

/// PTX that has been found but not decompressed.
struct DeferredPtx {
  std::vector<unsigned> architectures;  // The target of each file.
  /// Owns its input, so it may be called at any time. Throws ImageError.
  PtxLoader load;
};

/// What a program offers for one module. Each function throws ImageError, with kNoBinaryForGpu if
/// there is nothing of its kind for this GPU. None is called after `choose` has returned.
struct Offer {
  /// What `--isa auto` does with the PTX if no cubin fits.
  enum class PtxPolicy {
    kRunPtx,
    kAssembleOrRunPtx,  // Runs the PTX if ptxas rejects it.
    kAssembleOrFail,    // Fails if ptxas finds it invalid, as cuModuleLoad does.
  };
  std::function<std::vector<PtxFile>()> ptx;
  std::function<CubinFile()> cubin;
  PtxPolicy ptx_policy = PtxPolicy::kAssembleOrRunPtx;
  /// Optional. The same files as `ptx`, for a module that may never need them.
  std::function<DeferredPtx()> defer_ptx = nullptr;
};

/// PTX that only `--isa sass` assembles, unless `policy` says otherwise.
Offer offer_ptx(isa::ptx::Source source, Offer::PtxPolicy policy = Offer::PtxPolicy::kRunPtx);
Offer offer_cubin(CubinFile file);

/// Throws ImageError if the offer is damaged, nothing in it can be used, or a tool malfunctions.
Driver::Code choose(const Offer& offer, IsaChoice choice, const Config& config);

}  // namespace gputlm::code
