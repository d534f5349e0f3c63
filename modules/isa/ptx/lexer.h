#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gputlm::isa::ptx {

struct Token {
  enum Kind : std::uint8_t { kEnd, kName, kDirective, kNumber, kString, kPunctuation };
  Kind kind = kEnd;
  std::string_view text;  // A directive's includes its dot.
  std::uint32_t line = 1;
};

/// PTX text as tokens, with one of lookahead. Errors are InputErrors that name file and line.
class Lexer {
 public:
  /// How deeply braces and parentheses may nest.
  static constexpr unsigned kMaxNesting = 256;

  Lexer(std::string_view text, std::string file);

  const Token& peek() const { return token_; }
  Token next();
  bool at(std::string_view text) const { return token_.text == text; }
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect_name();

  [[noreturn]] void fail(std::string_view message) const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

  /// Counts one level of nesting for as long as it lives.
  class Nested {
   public:
    explicit Nested(Lexer& lexer);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --lexer_.depth_; }

   private:
    Lexer& lexer_;
  };

 private:
  char look(std::size_t ahead = 0) const {
    return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
  }
  void skip_blanks();
  Token::Kind scan();
  void scan_number();
  void scan_string();

  std::string_view text_;
  std::string file_;
  std::size_t position_ = 0;
  std::uint32_t line_ = 1;
  unsigned depth_ = 0;
  Token token_;
};

}  // namespace gputlm::isa::ptx
