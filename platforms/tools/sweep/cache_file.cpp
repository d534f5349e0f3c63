#include "platforms/tools/sweep/cache_file.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "modules/common/error.h"
#include "modules/common/os/files.h"
#include "modules/common/os/percent_encoding.h"
#include "platforms/runtime/loader/digest.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

/// Replaces the object's opening brace.
std::string format_header(const std::string& checksum) {
  return fmt::format(R"({{"checksum":"{}",)", checksum);
}

}  // namespace

std::string write_cache_file(const fs::path& path, const Json& object) {
  const std::string body = format_json(object).substr(1) + "\n";
  std::string checksum = digest_of(body);
  replace_file(path, format_header(checksum) + body);
  return checksum;
}

Json require_cache_file(const fs::path& path) {
  const std::string text = read_file(path, kGiB);
  const std::size_t header_size = std::min(format_header(digest_of("")).size(), text.size());
  const std::string_view body = std::string_view(text).substr(header_size);
  if (text.compare(0, header_size, format_header(digest_of(body))) != 0)
    throw InputError(fmt::format("'{}' is damaged: its checksum does not match", path.string()));
  return parse_json(text);
}

Json read_cache_file(const fs::path& path) {
  std::error_code ignored;
  try {
    return fs::exists(path, ignored) ? require_cache_file(path) : Json();
  } catch (const InputError&) {
    return {};
  }
}

Json encode_paths(const std::vector<fs::path>& paths) {
  Json list = Json::array();
  for (const fs::path& path : paths) list.push_back(encode_bytes(path.native()));
  return list;
}

std::vector<fs::path> decode_paths(const Json& list) {
  std::vector<fs::path> paths;
  for (const Json& item : list) paths.emplace_back(decode_bytes(item));
  return paths;
}

}  // namespace gputlm::sweep
