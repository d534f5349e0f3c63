// Compares cuBLAS and cuBLASLt with host references, on seeded random cases.
#include "testbenches/programs/cublas/level1_cases.h"
#include "testbenches/programs/cublas/matmul_cases.h"

namespace {

struct Operation {
  const char* name;
  void (*run_case)(RandomCase&);
};

constexpr Operation kOperations[] = {
    {"gemm", run_gemm_case}, {"matmul", run_matmul_case}, {"gemv", run_gemv_case},
    {"ger", run_ger_case},   {"geam", run_geam_case},     {"axpy", run_axpy_case},
    {"scal", run_scal_case}, {"move", run_move_case},     {"rot", run_rot_case},
    {"dot", run_dot_case},   {"norm", run_norm_case},     {"search", run_search_case}};

[[noreturn]] void exit_with_usage() {
  std::fprintf(stderr,
               "usage: cublas_random [--seed N] [--first N] [--cases N] [--max-size N] [--type "
               "NAME] [--verbose] OPERATION...\noperations:");
  for (const Operation& operation : kOperations) std::fprintf(stderr, " %s", operation.name);
  std::fprintf(stderr, "\n");
  std::exit(2);
}

long parse_number(const char* text, long minimum) {
  char* end = nullptr;
  const long number = std::strtol(text, &end, 10);
  if (end == text || *end != '\0' || number < minimum) exit_with_usage();
  return number;
}

/// Returns the number of cases that fail.
int run_cases(const Operation& operation, const Options& options) {
  int failure_count = 0;
  for (long index = options.first_case; index < options.first_case + options.case_count; ++index) {
    RandomCase test(options, index);
    try {
      operation.run_case(test);
      if (options.is_verbose)
        std::printf("%s %ld:%s\n", operation.name, index, test.description.c_str());
    } catch (const std::runtime_error& error) {
      std::printf("FAIL %s --seed %ld --first %ld --cases 1:%s\n  %s\n", operation.name,
                  options.seed, index, test.description.c_str(), error.what());
      ++failure_count;
    }
  }
  return failure_count;
}

}  // namespace

int main(int argument_count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Options options;
  std::vector<Operation> operations;
  for (int index = 1; index < argument_count; ++index) {
    const std::string argument = arguments[index];
    const auto operation =
        std::find_if(std::begin(kOperations), std::end(kOperations),
                     [&](const Operation& entry) { return argument == entry.name; });
    if (operation != std::end(kOperations))
      operations.push_back(*operation);
    else if (argument == "--verbose")
      options.is_verbose = true;
    else if (++index == argument_count)
      exit_with_usage();
    else if (argument == "--seed")
      options.seed = parse_number(arguments[index], 0);
    else if (argument == "--first")
      options.first_case = parse_number(arguments[index], 0);
    else if (argument == "--cases")
      options.case_count = parse_number(arguments[index], 1);
    else if (argument == "--max-size")
      options.max_size = parse_number(arguments[index], 1);
    else if (argument == "--type")
      options.type = arguments[index];
    else
      exit_with_usage();
  }
  if (operations.empty()) exit_with_usage();
  int failure_count = 0;
  for (const Operation& operation : operations) failure_count += run_cases(operation, options);
  std::puts(failure_count == 0 ? "PASS" : "FAIL");
  return failure_count != 0;
}
