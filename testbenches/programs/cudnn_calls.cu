// Checks cuDNN against references on the host.
// Usage: cudnn_calls SUITE [--seed N] [--cases N]
// Case i has the seed N + i, so `--seed S --cases 1` repeats the case that a mismatch names.
#include <cstdlib>

#include "testbenches/programs/cudnn/batch_norm_cases.h"
#include "testbenches/programs/cudnn/contracts.h"

int first_seed = 1;
int case_count = 1;

void run_cases(void (*check_case)()) {
  EXPECT_OK(cudnnCreate(&handle));
  EXPECT_OK(cudnnSetStream(handle, create_stream()));
  for (int seed = first_seed; seed < first_seed + case_count; ++seed) {
    random_state = seed * 0x9e3779b97f4a7c15ull;
    random_state ^= random_state >> 29;
    case_description = "seed " + std::to_string(seed);
    const int previous_failure_count = failure_count;
    check_case();
    if (failure_count > previous_failure_count)
      std::printf("failed: %s\n", case_description.c_str());
  }
  EXPECT_OK(cudnnDestroy(handle));
}

/// One f16 layer of a small CNN, whose batch norm splits each channel among blocks.
void check_layer() {
  uses_packed_layouts = true;
  const Geometry geometry{{2, 32, 8, 8}, {64, 32, 3, 3}, {2, 64, 8, 8}, {1, 1},
                          {1, 1},        {1, 1},         {1, 1}};
  for (const Direction direction : {kForward, kBackwardData, kBackwardFilter}) {
    ConvolutionCase(direction, CUDNN_DATA_HALF, geometry, {true}, true, {true})
        .check_backend(1, 0, CUDNN_HEUR_MODE_A);
  }
  BatchNormCase batch_norm(CUDNN_DATA_HALF, {6, 64, 14, 14}, CUDNN_BATCHNORM_SPATIAL,
                           CUDNN_BATCHNORM_OPS_BN, true);
  batch_norm.check_training();
  batch_norm.check_backward();
}

int main(int argument_count, char** arguments) {
  for (int index = 2; index < argument_count; index += 2) {
    const std::string option = arguments[index];
    if ((option != "--seed" && option != "--cases") || index + 1 == argument_count) {
      std::fprintf(stderr, "usage: %s SUITE [--seed N] [--cases N]\n", arguments[0]);
      return 2;
    }
    (option == "--seed" ? first_seed : case_count) = std::atoi(arguments[index + 1]);
  }
  return run_case(
      argument_count, arguments,
      {{"forward", [] { run_cases([] { check_convolution(kForward); }); }},
       {"backward_data", [] { run_cases([] { check_convolution(kBackwardData); }); }},
       {"backward_filter", [] { run_cases([] { check_convolution(kBackwardFilter); }); }},
       {"batch_norm", [] { run_cases(check_batch_norm); }},
       {"bias", [] { run_cases(check_bias_calls); }},
       {"layer", [] { run_cases(check_layer); }},
       {"contracts", [] { run_cases(check_contracts); }}});
}
