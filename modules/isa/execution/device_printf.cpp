#include "modules/isa/execution/device_printf.h"

#include <algorithm>
#include <cstdio>
#include <string_view>
#include <utility>

namespace gputlm::isa {
namespace {

constexpr int kWidestField = 1 << 16;

class Formatter {
 public:
  Formatter(std::string& output, const ByteReader& read, std::string format, Address arguments)
      : output_(output), read_(read), format_(std::move(format)), next_argument_(arguments) {}

  int run() {
    while (position_ < format_.size())
      format_[position_] == '%' ? convert() : output_.push_back(format_[position_++]);
    return arguments_;
  }

 private:
  template <typename T>
  T argument() {
    ++arguments_;
    next_argument_ = round_up(next_argument_, sizeof(T));
    Byte bytes[sizeof(T)];
    for (Byte& byte : bytes) byte = read_(next_argument_++);
    return bit_cast<T>(bytes);
  }

  std::string take_all_of(std::string_view letters) {
    const std::size_t end = std::min(format_.find_first_not_of(letters, position_), format_.size());
    const std::size_t begin = std::exchange(position_, end);
    return format_.substr(begin, end - begin);
  }
  bool take(char letter) {
    const bool present = format_[position_] == letter;
    position_ += present ? 1 : 0;
    return present;
  }
  int take_number() {
    if (take('*')) return std::clamp(argument<int>(), -kWidestField, kWidestField);
    int number = 0;
    for (const char digit : take_all_of("0123456789"))
      number = std::min(10 * number + (digit - '0'), kWidestField);
    return number;
  }

  /// The host's printf does the work, from a specification rebuilt of checked parts.
  void convert() {
    const std::size_t start = position_++;
    const std::string flags = take_all_of("-+ #0");
    const int width = take_number();
    const int precision = take('.') ? take_number() : -1;
    const std::string length = take_all_of("hlzjtL");
    const char conversion = format_[position_++];
    const auto print = [&](const std::string& size, auto value) {
      const std::string specification = "%" + flags + "*.*" + size + conversion;
      const int count = std::snprintf(nullptr, 0, specification.c_str(), width, precision, value);
      std::string text(count, '\0');
      std::snprintf(text.data(), count + 1, specification.c_str(), width, precision, value);
      output_ += text;
    };
    const auto is_one_of = [conversion](std::string_view letters) {
      return letters.find(conversion) != std::string_view::npos;
    };
    if (is_one_of("diouxX") && length.find_first_not_of('h') != std::string::npos)
      return print("ll", argument<long long>());
    if (is_one_of("diouxX")) return print(length.substr(0, 2), argument<int>());
    if (is_one_of("eEfFgGaA")) return print("", argument<double>());
    if (conversion == 'c') return print("", argument<int>());
    if (conversion == 'p') return print("", argument<void*>());
    if (conversion == 's') {
      const auto address = argument<Address>();
      return print(
          "",
          (address == 0 ? "(null)" : read_string(read_, address, precision < 0 ? kMiB : precision))
              .c_str());
    }
    output_ += conversion == '%' ? "%" : format_.substr(start, position_ - start);
  }

  std::string& output_;
  const ByteReader& read_;
  std::string format_;
  std::size_t position_ = 0;
  Address next_argument_;
  int arguments_ = 0;
};

}  // namespace

std::string read_string(const ByteReader& read, Address address, Bytes limit) {
  std::string text;
  for (Byte letter = 0; text.size() < limit && (letter = read(address++)) != 0;)
    text.push_back(static_cast<char>(letter));
  return text;
}

int append_formatted(std::string& output, const ByteReader& read, Address format,
                     Address arguments) {
  return format == 0 ? -1 : Formatter(output, read, read_string(read, format), arguments).run();
}

}  // namespace gputlm::isa
