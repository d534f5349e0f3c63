// Which libraries a program loads under `gputlm run`, and the redirection of static CUDA runtimes.
#include <fmt/core.h>

#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// For each LIBRARY:FUNCTION, loads the library and prints the result of the function, which may
/// write an int through its argument instead. It then closes the library.
constexpr const char* kLoaderSource = R"(
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    void* library = dlopen(strtok(argv[index], ":"), RTLD_NOW);
    if (!library) return puts(dlerror());
    const char* name = strtok(NULL, ":");
    if (!name) continue;
    int value = 0;
    const int result = ((int (*)(int*))dlsym(library, name))(&value);
    printf("%d ", result + value);
    dlclose(library);
  }
})";

template <typename Base>
class LoaderTest : public Base {
 protected:
  void SetUp() override {
    Base::SetUp();
    this->write("loader.c", kLoaderSource);
    this->write("lib/.keep", "");
    run_shell("cc loader.c -o loader -ldl -Wl,--disable-new-dtags,-rpath,'$ORIGIN/lib'");
  }
  void run_shell(const std::string& line) const {
    const auto result = this->shell(line);
    ASSERT_EQ(result.status, 0) << line << '\n' << result.err;
  }
  void build_library(const std::string& path, const std::string& source,
                     const std::string& options = "") const {
    this->write("library.c", source);
    run_shell(fmt::format("cc -shared -fPIC library.c -o {} {}", path, options));
  }
  auto run_loader(const std::string& arguments) const {
    return this->gputlm("run --set sm.count=2 --stats s.json -- ./loader " + arguments);
  }
};

using DynamicLinking = LoaderTest<CommandTest>;
using StaticRuntime = LoaderTest<CudaTest>;

TEST_F(DynamicLinking, AProcessWithoutCudaDoesNotLoadTheSimulator) {
  const std::string mappings = gputlm("run -- sh -c 'cat /proc/self/maps'").out;
  EXPECT_THAT(mappings, HasSubstr("libgputlm_audit.so"));
  EXPECT_THAT(mappings, Not(HasSubstr("libgputlm.so")));
}

TEST_F(DynamicLinking, OurLibrariesReplaceNvidiasUnderEveryName) {
  build_library("lib/libcudart.so.12.9.79", "int cudaRuntimeGetVersion() { return -1; }");
  run_shell(
      "cd lib && for name in libcudart.so libcudart.so.12 libcudart.so.11.0 "
      "libcudart-0123abcd.so.12 libcudart-other.so.12; do ln -s libcudart.so.12.9.79 $name; done");
  for (const std::string name : {"libcudart.so.12", "libcudart.so", "libcudart-0123abcd.so.12",
                                 "./lib/libcudart.so.12.9.79", "./lib/libcudart.so"})
    EXPECT_EQ(run_loader(name + ":cudaRuntimeGetVersion").out, "12090 ") << name;
  for (const std::string name : {"libcudart.so.11.0", "libcudart-other.so.12"})
    EXPECT_EQ(run_loader(name + ":cudaRuntimeGetVersion").out, "-1 ") << name;
  EXPECT_EQ(run_loader("libcuda.so:cuDriverGetVersion").out, "13020 ");
}

TEST_F(DynamicLinking, ALibraryCanBeLinkedWithOurDriverDuringTheRun) {
  write("launcher.c",
        "int cuDriverGetVersion(int*); int get(int* p) { return cuDriverGetVersion(p); }");
  write("script", R"(cc -shared -fPIC launcher.c -o launcher.so -L"${LD_LIBRARY_PATH%%:*}" \
                       -Wl,--as-needed -l:libcuda.so.1 && ./loader ./launcher.so:get)");
  EXPECT_EQ(gputlm("run -- sh script").out, "13020 ");
}

TEST_F(DynamicLinking, AnOlderLibstdcxxOfTheProgramIsReplaced) {
  write("versions.map", "GLIBCXX_3.4 { global: *; };");
  build_library("lib/libstdc++.so.6", "",
                "-Wl,-soname,libstdc++.so.6,--version-script=versions.map");
  for (const std::string first_library : {"", "libstdc++.so.6 "})
    EXPECT_EQ(run_loader(first_library + "libcudart.so.13:cudaGetDeviceCount").out, "1 ");
}

TEST_F(DynamicLinking, ANewerLibstdcxxOfTheProgramIsUsed) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the preloaded sanitizer may load the system's libstdc++ first";
#endif
  // It has the system's symbol versions and one more, and takes the symbols from a renamed copy.
  run_shell(R"script(system=$(c++ -print-file-name=libstdc++.so.6)
      LC_ALL=C sed 's/libstdc++\.so\.6/libstdc++.so.X/g' "$system" > lib/libstdc++.so.X
      readelf -VW "$system" | sed -nE 's/.*Flags: none +Index.*Name: (.*)/\1 {};/p' > versions.map
      echo 'GLIBCXX_99 { get_new_value; };' >> versions.map)script");
  build_library("lib/libstdc++.so.6", "int get_new_value() { return 7; }",
                "-Wl,-soname,libstdc++.so.6,--version-script=versions.map,--no-as-needed "
                "lib/libstdc++.so.X");
  build_library("lib/libclient.so", "int get_new_value(); int get() { return get_new_value(); }",
                "lib/libstdc++.so.6");
  EXPECT_EQ(run_loader("libcudart.so.13:cudaGetDeviceCount libclient.so:get").out, "1 7 ");
  EXPECT_EQ(run_loader("libclient.so:get libcudart.so.13:cudaGetDeviceCount").out, "7 1 ");
}

TEST_F(DynamicLinking, TheVersionOfAStaticRuntimeSelectsOurs) {
  const std::string source = R"(
      #include <dlfcn.h>
      #pragma GCC visibility push(hidden)
      int cudaRuntimeGetVersion(int* version) { *version = VERSION; return 0; }
      int cudaGetDeviceCount(int* count) { *count = -1; return 0; }
      #pragma GCC visibility pop
      int get(int* count) {
        cudaGetDeviceCount(count);
        return dlopen("libcudart.so.12", RTLD_LAZY | RTLD_NOLOAD) ? 120 : 130;
      })";
  for (const int version : {11080, 12040, 13000})
    build_library(fmt::format("lib/{}.so", version), source, fmt::format("-DVERSION={}", version));
  EXPECT_EQ(run_loader("12040.so:get").out, "121 ");
  EXPECT_EQ(run_loader("13000.so:get").out, "131 ");
  expect_error("run -- ./loader 11080.so:get", 2, "11080.so': it is not from CUDA 12 or 13");
}

TEST_F(StaticRuntime, AProgramHasTheStatisticsOfItsDynamicallyLinkedBuild) {
  EXPECT_EQ(gputlm("run --stats shared.json -- " + program("empty")).status, 0);
  for (const std::string launcher : {"", "env "}) {
    EXPECT_EQ(gputlm("run --stats s.json -- " + launcher + program("empty_static")).status, 0);
    EXPECT_EQ(statistics("s.json"), statistics("shared.json"));
  }
}

TEST_F(StaticRuntime, ALibraryWorksUntilItsDestructorsHaveRun) {
  run_shell("cp " + program("libstatic_runtime.so") + " lib");
  write("main.c", "int run_kernel(); int main() { return run_kernel() != 40; }");
  run_shell("cc main.c -o linked lib/libstatic_runtime.so");
  // The loader closes the library at once, unless an earlier argument keeps it open.
  for (const std::string command :
       {"./linked", "./loader libstatic_runtime.so:run_kernel",
        "./loader libstatic_runtime.so libstatic_runtime.so:run_kernel"}) {
    const Result result = gputlm("run --set sm.count=2 --stats s.json -- " + command);
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, HasSubstr("destructor: status 0, value 42\n")) << command;
    EXPECT_EQ(statistics("s.json")["kernels"].size(), 2) << command;
    EXPECT_EQ(statistics("s.json")["partial"], false) << command;
  }
}

TEST_F(StaticRuntime, AStrippedOneEndsTheRun) {
  run_shell("strip -o stripped " + program("empty_static"));
  run_shell("strip -o lib/stripped.so " + program("libstatic_runtime.so"));
  for (const std::string command :
       {"./stripped", "env ./stripped", "./loader stripped.so:run_kernel"})
    expect_error("run -- " + command, 2, "statically linked CUDA runtime and no symbol table");
}

TEST_F(StaticRuntime, AVendorLibraryCanBeLoadedButNotCalled) {
  // NVIDIA's libraries are stripped, and have the static runtime.
  run_shell("strip -o lib/libcufft.so.12 " + program("libstatic_runtime.so"));
  write("main.c", "int main() {}");
  run_shell("cc main.c -o linked -Wl,--no-as-needed lib/libcufft.so.12");
  EXPECT_EQ(gputlm("run -- ./linked").status, 0);
  EXPECT_EQ(run_loader("libcufft.so.12 libcudart.so.13:cudaGetDeviceCount").out, "1 ");
  expect_error("run -- ./loader libcufft.so.12:run_kernel", 2,
               "the program calls cuFFT (libcufft.so.12), which is not supported");
}

}  // namespace
}  // namespace gputlm::test
