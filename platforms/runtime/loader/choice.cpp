#include "platforms/runtime/loader/choice.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/isa/sass/program.h"
#include "modules/isa/target/arch_traits.h"
#include "platforms/config/config.h"
#include "platforms/runtime/loader/cubin_file.h"
#include "platforms/runtime/loader/lazy_listing.h"
#include "platforms/runtime/loader/ptx_code.h"

namespace gputlm::code {
namespace {

using isa::sass::Cubin;
using Cause = ImageError::Cause;
using PtxPolicy = Offer::PtxPolicy;

constexpr const char* kNoCubin = "there is no cubin";

[[noreturn]] void fail_no_binary(const std::string& reason) {
  throw ImageError(Cause::kNoBinaryForGpu, reason);
}

void require_sass_support(const Config& config) {
  if (!isa::is_sass_supported(config.gpu.isa))
    fail_no_binary(fmt::format("machine code runs for {}, and gpu.isa is {}",
                               isa::describe_supported_sass(), config.gpu.isa.value()));
  if (config.gpu.machine_code.text() == "off") fail_no_binary("gpu.machine_code is off");
  if (config.sm.warp_size != 32) fail_no_binary("machine code needs an sm.warp_size of 32");
}

struct SassModule {
  std::shared_ptr<const isa::sass::Program> program;
  std::shared_ptr<const std::string> file;
  bool is_fully_disassembled;
};

/// The offer's PTX, or the error that says why there is none. Compressed PTX stays compressed.
class OfferedPtx {
 public:
  explicit OfferedPtx(const Offer& offer) {
    try {
      if (offer.defer_ptx) {
        deferred_ = offer.defer_ptx();
      } else {
        deferred_.load = [files = offer.ptx()] { return files; };
      }
    } catch (const ImageError& thrown) {
      error = thrown;
    }
  }

  /// Whether any file was compiled for `architecture`. Throws ImageError.
  bool has_target(unsigned architecture) const {
    std::vector<unsigned> targets = deferred_.architectures;
    if (targets.empty()) {
      for (const PtxFile& file : deferred_.load())
        targets.push_back(read_ptx_target(file).architecture);
    }
    return std::count(targets.begin(), targets.end(), architecture) != 0;
  }
  const PtxLoader& get_loader() const { return deferred_.load; }

  std::optional<ImageError> error;

 private:
  DeferredPtx deferred_;
};

Cubin read_fitting_cubin(CubinFile file, const Config& config) {
  Cubin cubin = read_cubin(std::move(file.bytes), file.name);
  if (!isa::is_sass_compatible(cubin.architecture, config.gpu.isa)) {
    fail_no_binary(fmt::format("{} is for sm_{}, which does not run on sm_{} (gpu.isa)", file.name,
                               cubin.architecture, config.gpu.isa.value()));
  }
  return cubin;
}

/// `reason` says why no offered cubin is used.
Cubin assemble_ptx(const std::vector<PtxFile>& files, const std::string& reason,
                   const Config& config) {
  const auto assemble = [&] { return assemble_and_link(files, config.gpu.isa); };
  std::string bytes =
      add_error_context(fmt::format("{}, and {} cannot be assembled", reason, files[0].name),
                        [&] { return classify_errors(Cause::kAssemblerFailure, assemble); });
  return read_fitting_cubin({std::move(bytes), files[0].name + "[assembled]"}, config);
}

/// The offered cubin if it fits, and otherwise the assembled PTX, as in NVIDIA's driver.
Cubin select_cubin(const Offer& offer, const OfferedPtx& ptx, const Config& config) {
  require_sass_support(config);
  try {
    return read_fitting_cubin(offer.cubin(), config);
  } catch (const ImageError& error) {
    if (error.cause != Cause::kNoBinaryForGpu || ptx.error) throw;
    return assemble_ptx(offer.ptx(), error.what(), config);
  }
}

/// Makes a kernel that nvdisasm rejects fall back to PTX, like one with an unsupported instruction.
void treat_rejection_as_unsupported(Cubin& cubin) {
  cubin.load_section_listing = [load = std::move(cubin.load_section_listing)](std::size_t index) {
    try {
      return load(index);
    } catch (const ImageError& error) {
      if (error.cause != Cause::kNoBinaryForGpu) throw;
      throw SimulationError(error.what());
    }
  };
}

/// Disassembles a small cubin now, and a large one as its kernels are decoded.
SassModule load_sass(Cubin cubin, bool has_ptx_fallback) {
  const std::string name = cubin.file;
  const std::shared_ptr<const std::string> file = cubin.contents;
  const bool is_small = is_small_cubin(cubin);
  require_disassembler();
  if (is_small) {
    try {
      cubin.listing = disassemble(*file, name);
    } catch (const ImageError& error) {
      if (has_ptx_fallback) throw;
      throw ImageError(Cause::kInvalidImage, error.what());
    }
  } else {
    attach_lazy_listing(cubin);
    if (has_ptx_fallback) treat_rejection_as_unsupported(cubin);
  }
  const auto load = [&] { return isa::sass::load_cubin(std::move(cubin)); };
  return {add_error_context(name, [&] { return classify_errors(Cause::kInvalidImage, load); }),
          file, is_small};
}

/// Returns the message of the SimulationError that `action` throws, or nullopt.
template <typename Action>
std::optional<std::string> find_unsupported_feature(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const SimulationError& error) {
    return error.what();
  }
}

void evaluate_initialisers(const isa::DeviceCode& program) {
  const isa::DeviceCode::Addresses addresses(program.variables.size());
  for (std::size_t index = 0; index < addresses.size(); ++index)
    program.initial_bytes(index, addresses);
}

[[noreturn]] Driver::Fallback reject_ptx_fallback() {
  throw InputError(
      "it was compiled for another __CUDA_ARCH__ than the cubin; use --isa ptx to run every kernel "
      "from PTX");
}

Driver::Code load_sass_with_fallback(const Offer& offer, const OfferedPtx& ptx,
                                     const Config& config) {
  SassModule sass = load_sass(select_cubin(offer, ptx, config), !ptx.error);
  if (ptx.error) return {sass.program, "", sass.file};
  // Code compiled for two values of __CUDA_ARCH__ may disagree about the layout of the data that it
  // shares, and libraries choose one launch shape for both. So it is never mixed in one module.
  if (!ptx.has_target(sass.program->ptx_architecture)) {
    if (!sass.is_fully_disassembled) return {sass.program, "", sass.file, reject_ptx_fallback};
    const auto reason = find_unsupported_feature([&] { sass.program->try_everything(); });
    if (reason) sass = load_sass(assemble_ptx(offer.ptx(), *reason, config), true);
  }
  // All kernels depend on the variables.
  if (const auto reason = find_unsupported_feature([&] { evaluate_initialisers(*sass.program); }))
    fail_no_binary(*reason);
  return {sass.program, "", sass.file, make_ptx_fallback(sass.program, ptx.get_loader())};
}

}  // namespace

Offer offer_ptx(isa::ptx::Source source, PtxPolicy policy) {
  const PtxFile file{std::move(source.text), std::move(source.name)};
  return {[file] { return std::vector{file}; }, []() -> CubinFile { fail_no_binary(kNoCubin); },
          policy};
}

Offer offer_cubin(CubinFile file) {
  auto no_ptx = [name = file.name]() -> std::vector<PtxFile> {
    fail_no_binary(name + " is a cubin, and has no PTX");
  };
  return {std::move(no_ptx), [file = std::move(file)] { return file; }};
}

Driver::Code choose(const Offer& offer, IsaChoice choice, const Config& config) {
  if (choice == IsaChoice::kPtx) return link_ptx(offer.ptx(), "--isa ptx was given");
  if (choice == IsaChoice::kAuto && offer.ptx_policy == PtxPolicy::kRunPtx)
    return link_ptx(offer.ptx(), kNoCubin);
  const OfferedPtx ptx(offer);
  if (choice == IsaChoice::kSass) {
    return add_error_context("--isa sass", [&] {
      SassModule sass = load_sass(select_cubin(offer, ptx, config), false);
      return Driver::Code{std::move(sass.program), "", std::move(sass.file)};
    });
  }
  try {
    return load_sass_with_fallback(offer, ptx, config);
  } catch (const ImageError& error) {
    if (error.cause == Cause::kInvalidImage || error.cause == Cause::kAssemblerFailure) throw;
    if (ptx.error)
      throw ImageError(ptx.error->cause,
                       fmt::format("{}; and {}", ptx.error->what(), error.what()));
    if (error.cause == Cause::kInvalidPtx && offer.ptx_policy == PtxPolicy::kAssembleOrFail) throw;
    return link_ptx(offer.ptx(), error.what());
  }
}

}  // namespace gputlm::code
