// Small kernels for tests, and a way to run them with no SystemC.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "modules/isa/execution/functional.h"
#include "modules/isa/ptx/lower.h"
#include "testbenches/support/oracle.h"

namespace gputlm::test {

/// A module whose kernel `k` has the given body after this prologue:
///   %data  its one parameter, a pointer      %t    %tid.x
///   %i     the thread's index in the grid    %own  the address of word %i of the data
/// It may use registers %r0-63, %rd0-15, %h0-15 (16 bits), %f0-63, %d0-15 and %p0-15.
std::string module_with(const std::string& body, const std::string& declarations = "");
std::string entry_with(const std::string& name, const std::string& body);

std::shared_ptr<const isa::ptx::Program> program_of(const std::string& text);
isa::Kernel kernel_with(const std::string& body, unsigned warp_size = 32,
                        const std::string& declarations = "");
isa::Kernel kernel_with(const std::string& body, const isa::IssueRules& rules,
                        const std::string& declarations = "");

/// `line` that many times.
std::string repeated(const std::string& line, unsigned count);

struct Outcome {
  std::vector<Word> data;
  isa::Retired retired;
};
/// These run functionally.
Outcome run_kernel(const isa::Kernel& kernel, const Trial& trial);
Outcome run_ptx(const Trial& trial);
/// The same, and machine code must give the same data; see oracle.h.
Outcome run_body(const std::string& body, std::vector<Word> data, unsigned threads = 1,
                 unsigned blocks = 1, const std::string& declarations = "");

/// The bytes of a value, as a kernel's parameters.
template <typename T>
std::vector<Byte> bytes_of(const T& value) {
  const auto* first = reinterpret_cast<const Byte*>(&value);
  return {first, first + sizeof(T)};
}

/// Matches a function that throws `Error` with `text` in its message.
template <typename Error>
auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

}  // namespace gputlm::test
