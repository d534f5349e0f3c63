#pragma once

#include <string>

#include "modules/common/error.h"

namespace gputlm::code {

/// A cubin, fat binary or PTX text that cannot be loaded. Each cause is one error of cuModuleLoad.
class ImageError : public InputError {
 public:
  enum class Cause {
    kInvalidImage,
    kInvalidPtx,
    kUnsupportedPtxVersion,
    kNoBinaryForGpu,
    kAssemblerFailure,  // ptxas or nvlink has crashed, timed out or written incomplete output.
  };
  ImageError(Cause error_cause, const std::string& message)
      : InputError(message), cause(error_cause) {}
  Cause cause;
};

/// Returns action(), and prefixes `context` to the message of an InputError that it throws.
/// An ImageError keeps its cause.
template <typename Action>
auto add_error_context(const std::string& context, const Action& action) {
  try {
    return action();
  } catch (const ImageError& error) {
    throw ImageError(error.cause, context + ": " + error.what());
  } catch (const InputError& error) {
    throw InputError(context + ": " + error.what());
  }
}

/// Returns action(), and rethrows a plain InputError as an ImageError with `cause`.
template <typename Action>
auto classify_errors(ImageError::Cause cause, const Action& action) {
  try {
    return action();
  } catch (const ImageError&) {
    throw;
  } catch (const InputError& error) {
    throw ImageError(cause, error.what());
  }
}

}  // namespace gputlm::code
