#include "modules/isa/ptx/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "modules/common/error.h"

namespace gputlm::isa::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_part(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text_.substr(0, kByteOrderMark.size()) == kByteOrderMark) position_ = kByteOrderMark.size();
  // Compilers hand PTX over as a C string, and files saved from them keep the terminator.
  text_ = text_.substr(0, text_.find_last_not_of('\0') + 1);
  next();
}

Token Lexer::next() {
  const Token current = token_;
  skip_blanks();
  const std::size_t start = position_;
  if (position_ < text_.size()) token_.line = line_;
  token_.kind = scan();
  token_.text = text_.substr(start, position_ - start);
  return current;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

std::string_view Lexer::expect_name() {
  if (token_.kind != Token::kName) fail_expecting("a name");
  return next().text;
}

void Lexer::fail(std::string_view message) const {
  throw InputError(fmt::format("{}:{}: {}", file_, token_.line, message));
}

void Lexer::fail_expecting(std::string_view wanted) const {
  constexpr std::size_t kLongestQuoted = 80;
  if (token_.kind == Token::kEnd) fail(fmt::format("expected {}, but the file ends", wanted));
  fail(fmt::format("expected {}, found '{}'", wanted, token_.text.substr(0, kLongestQuoted)));
}

Lexer::Nested::Nested(Lexer& lexer) : lexer_(lexer) {
  if (lexer.depth_ == kMaxNesting) lexer.fail(fmt::format("nested more than {} deep", kMaxNesting));
  ++lexer.depth_;
}

void Lexer::skip_blanks() {
  bool in_comment = false;
  while (position_ < text_.size()) {
    const char c = look();
    if (c == '\n' || (c == '\r' && look(1) != '\n')) ++line_;
    if (in_comment ? c == '*' && look(1) == '/' : c == '/' && look(1) == '*') {
      if (!in_comment) token_.line = line_;
      in_comment = !in_comment;
      position_ += 2;
    } else if (in_comment || c == ' ' || (c >= '\t' && c <= '\r')) {
      ++position_;
    } else if (c == '/' && look(1) == '/') {
      while (position_ < text_.size() && look() != '\n' && look() != '\r') ++position_;
    } else {
      return;
    }
  }
  if (in_comment) fail("unterminated comment");
}

Token::Kind Lexer::scan() {
  if (position_ >= text_.size()) return Token::kEnd;
  const char first = look();
  if (is_digit(first)) {
    scan_number();
    return Token::kNumber;
  }
  if (first == '"') {
    scan_string();
    return Token::kString;
  }
  if (is_name_part(first) || ((first == '.' || first == '%') && is_name_part(look(1)))) {
    ++position_;
    while (is_name_part(look()) || (first == '.' && look() == ':' && look(1) == ':')) {
      position_ += look() == ':' ? 2 : 1;
    }
    return first == '.' ? Token::kDirective : Token::kName;
  }
  if (first <= ' ' || first > '~') {
    fail(fmt::format("unexpected byte {:#04x}; PTX is ASCII text",
                     static_cast<unsigned char>(first)));
  }
  position_ += (first == '<' || first == '>') && look(1) == first ? 2 : 1;
  return Token::kPunctuation;
}

void Lexer::scan_number() {
  const bool decimal = look() != '0' || !is_name_part(look(1)) || look(1) == 'e';
  while (is_name_part(look()) || look() == '.') {
    const bool exponent = decimal && (look() == 'e' || look() == 'E');
    position_ += exponent && (look(1) == '+' || look(1) == '-') ? 2 : 1;
  }
}

void Lexer::scan_string() {
  for (++position_; look() != '"'; position_ += look() == '\\' ? 2 : 1) {
    if (position_ >= text_.size() || look() == '\n') fail("unterminated string");
  }
  ++position_;
}

}  // namespace gputlm::isa::ptx
