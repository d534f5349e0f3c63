// Flash attention with four heads. Size: the number of tokens.
#include "attention.h"

int main(int argc, char** argv) {
  const int tokens = problem_size(argc, argv, 256, 1 << 16, attention::kTokens);
  Random random;
  const std::vector<Bf16> in = random_matrix(random, tokens * attention::kPitch, 3);
  DeviceArray<Bf16> d_in(in), d_out(tokens * attention::kWidth);
  attention::launch(d_in.get(), d_out.get(), tokens);
  finish_kernels();
  const auto expected = [&](int token) { return attention::on_host(in, token); };
  return report("attention", tokens,
                count_mismatches_in_some_rows(d_out.to_host(), tokens, 0.02, expected));
}
