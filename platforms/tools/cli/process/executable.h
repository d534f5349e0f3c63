#pragma once

#include <filesystem>
#include <string>

namespace gputlm {

std::filesystem::path own_program();
/// The directory of the libraries that replace NVIDIA's.
std::filesystem::path runtime_directory();

/// Finds a program as a shell would. Throws InputError if there is none.
std::filesystem::path find_program(const std::string& name);

/// Throws InputError if `program` would not call our runtime for its CUDA code.
/// Scripts and other programs that may start a CUDA one pass.
void require_our_libraries(const std::filesystem::path& program);

}  // namespace gputlm
