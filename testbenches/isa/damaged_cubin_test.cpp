// Cubins whose tables contradict each other are refused.
#include <gmock/gmock.h>

#include "modules/common/error.h"
#include "modules/isa/sass/program.h"

namespace gputlm::test {
namespace {

using isa::sass::Cubin;

TEST(DamagedCubin, ARelocationWhoseEndWrapsAroundIsRefused) {
  constexpr unsigned kAbsolute64 = 2;
  const std::string zeros(8, '\0');
  Cubin cubin{"k.cubin", 80, 80};
  cubin.sections = {{"", "", 0, 1}, {".nv.global.init", zeros, 8, 8}};
  cubin.symbols = {{"pointer", Cubin::Symbol::kObject, 1, 0, 8, 0}};
  cubin.sections[1].relocations = {{~Bytes{3}, kAbsolute64, 0, 0}};
  EXPECT_THAT([&] { isa::sass::load_cubin(cubin)->initial_bytes(0, {kMiB}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr(
                  "offset 0xfffffffffffffffc is outside the 8 bytes of .nv.global.init")));
}

}  // namespace
}  // namespace gputlm::test
