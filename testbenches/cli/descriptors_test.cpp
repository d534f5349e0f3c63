// Arrays, texture objects and tensor maps, against the contracts in the toolkit's headers.
#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Descriptors : public CudaTest {
 protected:
  /// Returns the standard error of a check of descriptors.cu, which must pass.
  std::string run_check(const std::string& name, const std::string& gpu = "a100") const {
    const Result result = gputlm("run --gpu " + gpu + " -- " + program("descriptors") + " " + name);
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(result.out, "PASS\n");
    return result.err;
  }
};

TEST_F(Descriptors, AViewSelectsTheFormatAndLayers) {
  EXPECT_THAT(run_check("views"), HasSubstr("a block-compressed view format is not supported"));
}

TEST_F(Descriptors, ResourcesAreValidatedAndReturnedWhole) {
  EXPECT_THAT(run_check("resources"), HasSubstr("cudaResourceTypeMipmappedArray is not supported"));
}

TEST_F(Descriptors, EachSamplerFieldIsAppliedOrRejected) {
  EXPECT_THAT(run_check("samplers"), HasSubstr("maxAnisotropy above 1 is not supported"));
}

TEST_F(Descriptors, ArrayFlagsLimitTheExtent) {
  EXPECT_THAT(run_check("array_flags"),
              AllOf(HasSubstr("cudaArraySparse is not supported"),
                    HasSubstr("cudaArrayDeferredMapping is not supported")));
}

TEST_F(Descriptors, ArrayCopiesValidateDirectionAndPitch) { run_check("array_copies"); }

TEST_F(Descriptors, TensorMapErrorsNameTheirCause) {
  EXPECT_THAT(run_check("tensor_maps", "h100"), HasSubstr("interleave is 3; expected 0 to 2"));
  EXPECT_THAT(run_check("tensor_maps"),
              HasSubstr("cuTensorMapReplaceAddress: this GPU has no tensor memory accelerator"));
}

}  // namespace
}  // namespace gputlm::test
