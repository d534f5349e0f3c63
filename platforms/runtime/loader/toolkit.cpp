#include "platforms/runtime/loader/toolkit.h"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <iterator>
#include <sstream>

#include "modules/common/os/files.h"
#include "modules/common/text.h"
#include "modules/isa/ptx/lexer.h"
#include "modules/isa/sass/listing.h"
#include "modules/isa/target/arch_traits.h"
#include "platforms/runtime/loader/cubin_file.h"
#include "platforms/runtime/loader/digest.h"
#include "platforms/runtime/loader/image_error.h"
#include "platforms/runtime/loader/tool_cache.h"
#include "platforms/runtime/loader/tool_process.h"

namespace gputlm::code {
namespace fs = std::filesystem;
namespace {

using Cause = ImageError::Cause;
using Arguments = std::vector<std::string>;

/// The timeout grows with the input. It is at least 20 times what the tool usually needs.
struct Tool {
  const char* name;
  unsigned base_timeout_seconds;
  unsigned timeout_seconds_per_mib;
};
constexpr Tool kDisassembler{"nvdisasm", 20, 120};
constexpr Tool kAssembler{"ptxas", 30, 1800};
constexpr Tool kLinker{"nvlink", 30, 120};

std::string get_variable_name(std::string tool) {
  std::transform(tool.begin(), tool.end(), tool.begin(), ::toupper);
  return "GPUTLM_" + tool;
}

fs::path require_tool(const Tool& tool) {
  if (std::optional<fs::path> path = find_tool(tool.name)) return std::move(*path);
  const std::string variable = get_variable_name(tool.name);
  const char* value = std::getenv(variable.c_str());
  throw ImageError(Cause::kNoBinaryForGpu,
                   value != nullptr
                       ? fmt::format("{} is '{}', which is no program", variable, value)
                       : fmt::format("{} was not found on PATH", tool.name));
}

std::chrono::seconds get_timeout(const Tool& tool, Bytes input_size) {
  const char* value = std::getenv("GPUTLM_TOOL_TIMEOUT");
  if (value == nullptr || *value == '\0') {
    return std::chrono::seconds(tool.base_timeout_seconds +
                                tool.timeout_seconds_per_mib * input_size / kMiB);
  }
  unsigned seconds = 0;
  const char* const end = value + std::strlen(value);
  if (std::from_chars(value, end, seconds).ptr != end || seconds == 0) {
    throw InputError(fmt::format(
        "GPUTLM_TOOL_TIMEOUT is '{}'; expected a positive whole number of seconds", value));
  }
  return std::chrono::seconds(seconds);
}

/// One line, with the first diagnostic that is not informational.
std::string describe_failure(const Tool& tool, const ToolResult& result) {
  std::string_view remaining = trim(result.diagnostics);
  std::string_view line = take_until(remaining, "\n");
  while (!remaining.empty() && (line.find(" info ") != std::string_view::npos ||
                                line.find(" warning ") != std::string_view::npos))
    line = take_until(remaining, "\n");
  return fmt::format("{} failed with exit status {}{}{}", tool.name, result.exit_status,
                     line.empty() ? "" : ": ", line);
}

bool has_diagnostic(const ToolResult& result, const char* text) {
  return result.diagnostics.find(text) != std::string::npos;
}

/// Whether the diagnostics blame the tool or the host, and not the input.
bool reports_host_failure(const ToolResult& result) {
  return has_diagnostic(result, "Internal error") ||
         has_diagnostic(result, "Memory allocation failure") ||
         has_diagnostic(result, "Could not open");
}

/// Whether nvdisasm has rejected its input, as one that is older than the cubin does.
bool is_rejected_by_disassembler(const ToolResult& result) {
  constexpr int kFirstShellStatus = 126;  // From here on: not started, or ended by a signal.
  constexpr int kLastSignalStatus = 128 + 64;
  return (result.exit_status < kFirstShellStatus || result.exit_status > kLastSignalStatus) &&
         (has_diagnostic(result, "fatal") || has_diagnostic(result, "error ")) &&
         !reports_host_failure(result);
}

/// Returns the cubin that ptxas or nvlink has written.
std::string extract_cubin(const Tool& tool, ToolResult result) {
  constexpr int kDiagnosedErrorStatus = 255;
  if (result.exit_status != 0) {
    const std::string message = describe_failure(tool, result);
    if (result.exit_status != kDiagnosedErrorStatus || result.diagnostics.empty() ||
        reports_host_failure(result))
      throw InputError(message);
    throw ImageError(has_diagnostic(result, "Unsupported .version") ? Cause::kUnsupportedPtxVersion
                                                                    : Cause::kInvalidPtx,
                     message);
  }
  if (!is_complete_elf(result.output)) {
    throw InputError(fmt::format("{} wrote {} bytes that are not a complete cubin", tool.name,
                                 result.output.size()));
  }
  return std::move(result.output);
}

void validate_listing(std::string_view listing, const isa::sass::Cubin& cubin,
                      const std::vector<std::size_t>& symbol_indices) {
  const auto listings = isa::sass::split_listing(listing);
  std::vector<bool> is_requested(cubin.sections.size(), symbol_indices.empty());
  for (const std::size_t index : symbol_indices) is_requested[cubin.symbols[index].section] = true;
  for (std::size_t index = 0; index < cubin.sections.size(); ++index) {
    const isa::sass::Cubin::Section& section = cubin.sections[index];
    if (!is_requested[index] || !starts_with(section.name, ".text.")) continue;
    const auto found = listings.find(section.name);
    const std::size_t listed_count =
        found != listings.end() ? isa::sass::SectionListing(found->second).instructions.size() : 0;
    const std::size_t expected_count = section.bytes.size() / isa::sass::kInstructionBytes;
    if (listed_count < expected_count) {
      throw InputError(fmt::format("nvdisasm's listing of {} has {} instructions; expected {}",
                                   section.name, listed_count, expected_count));
    }
  }
  if (listing.empty() || listing.back() != '\n')
    throw InputError("nvdisasm's listing is truncated");
}

/// The -arch option for a GPU that accepts up to `architecture`, which may be no real chip's.
std::string get_architecture_option(const PtxTarget& target, unsigned architecture) {
  unsigned selected = std::min(target.architecture, architecture);
  if (const isa::ArchTraits* traits = isa::find_arch_traits(architecture))
    selected = std::max(selected, traits->architecture);
  const bool is_specific = target.is_architecture_specific && target.architecture == selected;
  return fmt::format("-arch=sm_{}{}", selected, is_specific ? "a" : "");
}

Arguments split_options(const std::string& options) {
  std::istringstream stream(options);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool has_option(const Arguments& options, std::initializer_list<std::string_view> prefixes) {
  return std::find_first_of(options.begin(), options.end(), prefixes.begin(), prefixes.end(),
                            starts_with) != options.end();
}

std::string run_assembler(const PtxFile& file, Arguments options, unsigned optimisation) {
  if (!has_option(options, {"-O", "--opt-level", "--device-debug"}) &&
      std::count(options.begin(), options.end(), "-g") == 0)
    options.push_back(read_ptx_target(file).is_debug ? "-g" : fmt::format("-O{}", optimisation));
  options.insert(options.end(), {"-o", "/dev/stdout", "/dev/stdin"});
  const std::string_view text = file.text.c_str();  // Without a fat binary's padding.
  const fs::path path = require_tool(kAssembler);
  return get_or_generate(path, options, {text}, [&] {
    return extract_cubin(kAssembler,
                         run_tool(path, options, text, get_timeout(kAssembler, text.size())));
  });
}

/// Exists in $TMPDIR for the lifetime of this object.
struct TemporaryDirectory {
  TemporaryDirectory() {
    std::error_code error;
    std::string name = (fs::temp_directory_path(error) / "gputlm-XXXXXX").string();
    if (error || mkdtemp(name.data()) == nullptr) {
      throw InputError(fmt::format("cannot create a temporary directory (TMPDIR): {}",
                                   error ? error.message() : std::strerror(errno)));
    }
    path = name;
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

/// nvlink tells the kind of an input by its extension.
const char* get_link_extension(std::string_view object) {
  if (starts_with(object, "!<arch>\n")) return "a";
  Elf64_Ehdr header{};
  object.copy(reinterpret_cast<char*>(&header), sizeof(header));
  return header.e_machine == EM_CUDA ? "cubin" : "o";
}

std::string run_linker(const std::vector<std::string>& objects, const std::string& architecture) {
  const fs::path path = require_tool(kLinker);
  const Arguments options{architecture, "-o", "/dev/stdout"};
  return get_or_generate(path, options, {objects.begin(), objects.end()}, [&] {
    // nvlink ignores an input without a known extension, so these cannot be memory files.
    const TemporaryDirectory directory;
    Arguments arguments = options;
    Bytes input_size = 0;
    for (std::size_t index = 0; index < objects.size(); ++index) {
      const std::string name = fmt::format("{}.{}", index + 1, get_link_extension(objects[index]));
      replace_file(arguments.emplace_back(directory.path / name), objects[index]);
      input_size += objects[index].size();
    }
    ToolResult result = run_tool(path, arguments, "", get_timeout(kLinker, input_size));
    // The message reaches the statistics, which must not depend on the directory's random name.
    const std::string prefix = directory.path / "";
    for (std::size_t at = 0; (at = result.diagnostics.find(prefix, at)) != std::string::npos;)
      result.diagnostics.erase(at, prefix.size());
    return extract_cubin(kLinker, std::move(result));
  });
}

}  // namespace

std::optional<fs::path> find_tool(const std::string& name) {
  if (const char* given = std::getenv(get_variable_name(name).c_str()))
    return is_program(given) ? std::optional<fs::path>(given) : std::nullopt;
  if (std::optional<fs::path> found = find_on_path(name)) return found;
  Dl_info model{};
  dladdr(reinterpret_cast<void*>(&find_on_path), &model);
  const fs::path provided = fs::path(model.dli_fname).parent_path() / "../cuda/bin" / name;
  return is_program(provided) ? std::optional(provided) : std::nullopt;
}

PtxTarget read_ptx_target(const PtxFile& file) {
  return classify_errors(Cause::kInvalidPtx, [&] {
    PtxTarget target;
    isa::ptx::Lexer lexer(file.text.c_str(), file.name);
    while (!lexer.accept(".target")) {
      if (lexer.next().kind == isa::ptx::Token::kEnd) return target;
    }
    do {
      std::string_view name = lexer.expect_name();
      target.is_debug |= name == "debug";
      if (!starts_with(name, "sm_")) continue;
      take_until(name, "_");
      std::from_chars(name.data(), name.data() + name.size(), target.architecture);
      target.is_architecture_specific = !name.empty() && name.back() == 'a';
    } while (lexer.accept(","));
    return target;
  });
}

void require_disassembler() { require_tool(kDisassembler); }

std::string disassemble(std::string_view cubin, const std::string& name) {
  return disassemble_sections(cubin, digest_of(cubin), {}, name);
}

std::string disassemble_sections(std::string_view cubin, std::string_view digest,
                                 const std::vector<std::size_t>& symbol_indices,
                                 const std::string& name) {
  Arguments options(std::begin(isa::sass::kListingOptions), std::end(isa::sass::kListingOptions));
  if (!symbol_indices.empty())
    options.push_back(fmt::format("--cuda-function-index={}", fmt::join(symbol_indices, ",")));
  options.emplace_back("/dev/stdin");
  const fs::path path = require_tool(kDisassembler);
  const std::chrono::seconds timeout = get_timeout(kDisassembler, cubin.size());
  const auto generate = [&] {
    const isa::sass::Cubin parsed = read_cubin(std::string(cubin), name);
    ToolResult result = run_tool(path, options, remove_zero_data(parsed), timeout);
    if (result.exit_status != 0) {
      throw ImageError(
          is_rejected_by_disassembler(result) ? Cause::kNoBinaryForGpu : Cause::kInvalidImage,
          describe_failure(kDisassembler, result));
    }
    validate_listing(result.output, parsed, symbol_indices);
    return std::move(result.output);
  };
  return get_or_generate(path, options, {digest}, [&] {
    // A damaged cubin can make nvdisasm fail, crash or hang.
    return add_error_context(name, [&] { return classify_errors(Cause::kInvalidImage, generate); });
  });
}

std::string assemble(std::string_view ptx, unsigned architecture, unsigned optimisation) {
  const PtxFile file{std::string(ptx), "[PTX]"};
  return run_assembler(file, {get_architecture_option(read_ptx_target(file), architecture)},
                       optimisation);
}

std::string assemble_and_link(const std::vector<PtxFile>& files, unsigned architecture,
                              const std::vector<std::string>& binaries) {
  constexpr unsigned kDefaultOptimisation = 3;
  std::string architecture_option;  // The greatest, since sm_90a sorts after sm_90.
  if (files.empty()) architecture_option = get_architecture_option({}, architecture);
  for (const PtxFile& file : files) {
    architecture_option =
        std::max(architecture_option, get_architecture_option(read_ptx_target(file), architecture));
  }
  std::vector<std::string> objects;
  bool needs_linking = files.size() > 1 || !binaries.empty();
  for (const PtxFile& file : files) {
    Arguments options = split_options(file.assembler_options);
    const bool is_relocatable = has_option(options, {"--compile-only"});
    needs_linking |= is_relocatable;
    if (needs_linking && !is_relocatable) options.emplace_back("--compile-only");
    options.push_back(architecture_option);
    objects.push_back(run_assembler(file, std::move(options), kDefaultOptimisation));
  }
  objects.insert(objects.end(), binaries.begin(), binaries.end());
  return needs_linking ? run_linker(objects, architecture_option) : std::move(objects.at(0));
}

}  // namespace gputlm::code
