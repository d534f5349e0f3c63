// Layer normalisation. Size: the number of rows.
#include "layer_norm.h"

int main(int argc, char** argv) {
  using layer_norm::kWidth;
  const int rows = problem_size(argc, argv, 2048, 1 << 20, layer_norm::kRows);
  Random random;
  const std::vector<float> in = random.floats(rows * kWidth, -1, 3);
  const std::vector<float> gains = random.floats(kWidth, 0.5f, 1);
  DeviceArray<float> d_in(in), d_gains(gains);
  DeviceArray<Bf16> d_out(in.size());
  layer_norm::launch(d_in.get(), d_gains.get(), d_out.get(), rows);
  finish_kernels();
  const auto expected = [&](int row) { return layer_norm::on_host(&in[row * kWidth], gains); };
  return report("layer_norm", rows,
                count_mismatches_in_some_rows(d_out.to_host(), rows, 0.005, expected));
}
