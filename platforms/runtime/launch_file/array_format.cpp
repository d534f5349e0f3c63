#include "platforms/runtime/launch_file/array_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "platforms/runtime/launch_file/npy_header.h"

namespace gputlm::launch_file {
namespace {

using namespace std::string_view_literals;

struct UnsupportedFormat {
  std::string_view description;
  std::string_view extensions;  // Each is followed by a space.
  std::string_view signature = {};
  /// A kernel may process the file's own bytes, so a buffer of u8 or s8 takes it as raw.
  bool is_byte_stream = false;
};

constexpr UnsupportedFormat kUnsupportedFormats[] = {
    {"a table in CSV text", ".csv .tsv .tab .psv "},
    {"a NumPy .npz archive", ".npz "},
    {"a Matrix Market file", ".mtx ", "%%MatrixMarket"},
    {"a MATLAB file", ".mat ", "MATLAB 5.0"},
    {"an HDF5 or netCDF file", ".h5 .hdf5 .hdf .nc ", "\x89HDF\r\n\x1a\n"},
    {"a serialized tensor or table",
     ".pt .pth .pkl .pickle .safetensors .onnx .gguf .parquet .arrow .feather .fits "},
    {"a spreadsheet", ".xlsx .xls .ods "},
    {"text", ".txt .text .asc .json .jsonl .yaml .yml .toml .xml ", {}, true},
    {"a ZIP archive", ".zip ", "PK\x03\x04", true},
    {"a gzip file", ".gz .tgz ", "\x1f\x8b\x08\x00"sv, true},
    {"a gzip file", "", "\x1f\x8b\x08\x08", true},
    {"a Zstandard file", ".zst ", "\x28\xb5\x2f\xfd", true},
    {"an xz file", ".xz ", "\xfd\x37zXZ", true},
    {"an archive or a compressed file", ".tar .bz2 .lz4 .7z .rar ", {}, true},
    {"an image", ".png .jpg .jpeg .bmp .gif .tif .tiff .pgm .ppm ", "\x89PNG\r\n\x1a\n", true}};

/// At least two decimal numbers with separators, and nothing else.
bool is_numeric_text(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t separator = text.find_first_of(",; \t\n", text.find_first_of(kDigits));
  return text.find_first_not_of("0123456789+-.eE,; \t\r\n") == std::string_view::npos &&
         text.find_first_of(kDigits, separator) != std::string_view::npos;
}

[[noreturn]] void refuse_format(std::string_view description) {
  throw InputError(fmt::format(
      "it is {}, but only .npy files and raw binary elements are supported; use a .npy file "
      "(numpy.save), or set format = \"raw\" for its bytes as they are",
      description));
}

}  // namespace

ArrayFormat detect_array_format(const std::filesystem::path& path, std::optional<ElementType> type,
                                std::string_view prefix) {
  std::string extension = path.extension().string();
  std::transform(extension.begin(), extension.end(), extension.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  if (starts_with(prefix, kNpyMagic)) return ArrayFormat::kNpy;
  if (extension == ".bin" || extension == ".raw") return ArrayFormat::kRaw;
  const bool holds_bytes = type && type->size == 1;
  for (const UnsupportedFormat& format : kUnsupportedFormats) {
    if (holds_bytes && format.is_byte_stream) continue;
    if ((!extension.empty() && format.extensions.find(extension + " ") != std::string_view::npos) ||
        (!holds_bytes && !format.signature.empty() && starts_with(prefix, format.signature)))
      refuse_format(format.description);
  }
  if (extension == ".npy") return ArrayFormat::kNpy;
  if ((!holds_bytes || extension == ".txt") && is_numeric_text(prefix))
    refuse_format("a list of numbers in text");
  return ArrayFormat::kRaw;
}

}  // namespace gputlm::launch_file
