#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gputlm::cuda {

/// A list of CUjit_option keys and values. Only the entries that receive output must outlive it.
class JitOptions {
 public:
  JitOptions() = default;
  /// Throws CudaApiError if the list is malformed. `call` names the entry point in messages.
  JitOptions(const char* call, unsigned count, const int* keys, void** values);

  /// The options for ptxas. Throws CudaApiError for one that changes the code in another way.
  std::string get_assembler_options(unsigned architecture) const;
  /// Writes the logs and the wall time. `error` is empty after a success.
  void write_outputs(std::string_view error) const;

 private:
  struct Option {
    void* value;  // As given; an output overwrites `*slot`.
    void** slot;
  };

  void write_log(int buffer_key, std::string_view text) const;

  const char* call_ = "";
  std::map<int, Option> options_;
};

}  // namespace gputlm::cuda
