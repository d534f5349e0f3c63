// The sweep cache returns a row only while everything that its run accessed is unchanged.
#include <fmt/core.h>

#include <map>

#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::Pair;

constexpr const char* kSweepCommand = R"("$GPUTLM" sweep in/s.toml --out out)";
constexpr const char* kAllCached = "left to simulate: 0\n";

class SweepCache : public CudaTest {
 protected:
  /// Adds a workload whose `script` sets N. It then adds 256 * N elements, and logs that it has
  /// run.
  void add_workload(const std::string& name, const std::string& script) {
    write("in/" + name + ".sh", fmt::format("echo {} >>../runs.log\n{}\nexec {} $((256 * N))\n",
                                            name, script, program("vector_add")));
    sweep_file_ += fmt::format("[[workload]]\nname = '{0}'\ncommand = ['sh', '{0}.sh']\n", name);
    write("in/s.toml", sweep_file_);
  }
  /// Returns the sweep's standard error.
  std::string run_sweep(const std::string& prefix = "") const {
    return shell(prefix + " " + kSweepCommand).err;
  }
  /// The N of each workload's row, or 0 for a failure.
  std::map<std::string, int> get_sizes(const std::string& output_directory = "out") const {
    constexpr int kAccessesPerBlock = 3 * 256 / 32;  // Two loads and a store in each warp.
    std::map<std::string, int> sizes;
    const nlohmann::json results = nlohmann::json::parse(read(output_directory + "/results.json"));
    for (const nlohmann::json& run : results["runs"]) {
      sizes[run["workload"]] =
          run["status"] == "ok"
              ? run["metrics"]["l1.global_accesses"].get<int>() / kAccessesPerBlock
              : 0;
    }
    return sizes;
  }
  int count_runs(const std::string& name) const {
    return std::stoi(shell("grep -cx " + name + " runs.log").out);
  }
  void compile(const std::string& output, const std::string& code,
               const std::string& options = "") const {
    write("code.c", code);
    const Result result = shell("gcc -w code.c -o " + output + " " + options);
    ASSERT_EQ(result.status, 0) << result.err;
  }

 private:
  std::string sweep_file_ = "set.sm.count = 1\nset.l2.size = '1MiB'\n";
};

TEST_F(SweepCache, EveryKindOfInputIsADependency) {
  const auto compile_libraries = [this](int size) {
    compile("in/libsize.so", fmt::format("int size = {};", size), "-shared -fPIC");
  };
  shell(
      "mkdir -p in/listed in/first in/second in/v1 in/v2 && cd in && ln -s v1 current && ln -s "
      "/bin/true interpreter");
  compile_libraries(1);
  compile("in/linked", "extern int size; int main() { return size; }", "-Lin -lsize");
  compile("in/loader", R"(#include <dlfcn.h>
      int main() { return *(int*)dlsym(dlopen("./libsize.so", RTLD_NOW), "size"); })",
          "-ldl");
  compile("in/static", R"(int main() { char c; read(open("size", 0), &c, 1); return c - '0'; })",
          "-static");
  for (const char* name : {"in/size", "in/v1/size", "in/listed/a", "in/same_time"})
    write(name, "1");
  write("in/v2/size", "2");
  write("in/sourced", "N=1");
  write("in/second/get_size", "#!/bin/sh\necho 1");
  write("in/interpreted", "#!./interpreter\n");
  shell("chmod +x in/second/get_size in/interpreted");
  const std::pair<const char*, const char*> workloads[] = {
      {"linked", "LD_LIBRARY_PATH=.:$LD_LIBRARY_PATH ./linked; N=$?"},
      {"dlopen", "./loader; N=$?"},
      {"static", "LD_PRELOAD= ./static; N=$?"},
      {"script", ". ./sourced"},
      {"interpreter", "./interpreted; N=$(($? + 1))"},
      {"absent", "N=1; [ -e override ] && N=2"},
      {"listing", "set -- listed/*; N=$#"},
      {"search_path", "N=$(PATH=first:second get_size)"},
      {"symlink", "cd current; N=$(cat size)"},
      {"own_symlink", "ln -s in/current ../own; N=$(cat ../own/size); rm ../own"},
      {"descriptor", "N=$(cat /dev/stdin <size)"},
      {"same_time", "read N <same_time"}};
  for (const auto& [name, script] : workloads) add_workload(name, script);
  run_sweep();
  EXPECT_THAT(get_sizes(), Each(Pair(testing::_, 1)));
  shell("find in -type f -exec touch {} +");
  EXPECT_THAT(run_sweep("SHLVL=7 OLDPWD=/ TERM=vt100 SSH_TTY=/dev/pts/9"), HasSubstr(kAllCached));

  compile_libraries(2);
  shell(R"(cd in && printf 2 >size && echo N=2 >sourced && ln -sf /bin/false interpreter &&
           touch override listed/b && sed s/1/2/ second/get_size >first/get_size &&
           chmod +x first/get_size && ln -sfn v2 current &&
           touch -r same_time ../time && printf 2 >same_time && touch -r ../time same_time)");
  run_sweep();
  EXPECT_THAT(get_sizes(), testing::AllOf(testing::SizeIs(12), Each(Pair(testing::_, 2))));
  EXPECT_THAT(run_sweep(), HasSubstr(kAllCached));
}

TEST_F(SweepCache, TheEnvironmentIsADependencyAndIsNotStored) {
  add_workload("w", "N=${SIZE:-1}");
  run_sweep("TOKEN=secret-value");
  EXPECT_EQ(get_sizes()["w"], 1);
  EXPECT_EQ(shell("grep -r secret-value out").out, "");
  EXPECT_THAT(run_sweep("TOKEN=secret-value SIZE=2"), HasSubstr("the environment has changed"));
  EXPECT_EQ(get_sizes()["w"], 2);
  shell(R"(for size in 3 4; do
             SIZE=$size "$GPUTLM" sweep in/s.toml --out out$size --cache shared &
           done; wait)");
  EXPECT_EQ(get_sizes("out3")["w"], 3);
  EXPECT_EQ(get_sizes("out4")["w"], 4);
}

TEST_F(SweepCache, AParameterMayHaveTheNameOfASessionVariable) {
  add_workload("w", "N=$(printenv $NAME || echo 1)");
  for (const char* name : {"WINDOW", "LINES", "COLUMNS", "DISPLAY", "TERM"}) {
    for (const int size : {2, 3}) {
      run_sweep(fmt::format("env -u STY NAME={0} {0}={1}", name, size));
      EXPECT_EQ(get_sizes()["w"], size) << name;
    }
  }
  run_sweep("NAME=WINDOW STY=7.pts-0.host WINDOW=2");
  EXPECT_EQ(get_sizes()["w"], 1);
  EXPECT_THAT(run_sweep("NAME=WINDOW STY=8.pts-1.host WINDOW=3"), HasSubstr(kAllCached));
}

TEST_F(SweepCache, AnArgumentThatNamesAnOutputIsNoDependency) {
  write("in/w.sh", "echo >$1; exec " + program("vector_add") + " 256");
  write("in/s.toml", "set.sm.count = 1\nworkload.command = ['sh', 'w.sh', 'output.bin']");
  run_sweep();
  EXPECT_THAT(run_sweep(), HasSubstr(kAllCached));
}

TEST_F(SweepCache, AChangedListingAdvisesASubdirectory) {
  add_workload("w", "set -- *; N=1");
  run_sweep();
  write("in/log.1", "");
  EXPECT_THAT(run_sweep(), HasSubstr("write them to a subdirectory"));
}

TEST_F(SweepCache, OutputsAreNotDependenciesUnlessTheRunReadsThemFirst) {
  add_workload("outputs",
               "set -- *; echo 1 >output; N=$(cat output); mkdir -p logs; echo $$ >>logs/all\n"
               "scratch=$(mktemp -d); echo $$ >$scratch/file; rm -r $scratch");
  add_workload("counter", "N=$(cat ../counter); echo $((N + 1)) >../counter");
  add_workload("appended", "echo >>../lines; N=$(wc -l <../lines)");
  write("counter", "1");
  const std::string environment = "GPUTLM_CACHE=\"$PWD/in\"";  // It starts empty.
  run_sweep(environment);
  shell("echo 5 >in/output");
  run_sweep(environment);
  EXPECT_EQ(count_runs("outputs"), 1);
  EXPECT_THAT(get_sizes(),
              testing::ElementsAre(Pair("appended", 2), Pair("counter", 2), Pair("outputs", 1)));
}

TEST_F(SweepCache, AFileThatChangesDuringTheRunPreventsCaching) {
  // The signals go through the job's own files, which are not recorded.
  add_workload("w", R"(first=$(cat size); echo started
                       if [ $first = 1 ]; then until [ -s /dev/stderr ]; do sleep 0.01; done; fi
                       N=$(cat size))");
  write("in/size", "1");
  const auto run_and_write = [this](const std::string& size) {
    return shell(fmt::format(R"(rm -f out/runs/*/stdout; {} &
        until grep -qs started out/runs/*/stdout || ! kill -0 $!; do sleep 0.01; done
        printf {} >in/size; echo | tee -a out/runs/*/stderr; wait; printf 1 >in/size)",
                             kSweepCommand, size))
        .err;
  };
  EXPECT_THAT(run_and_write("2"), HasSubstr("size' changed during the run"));
  EXPECT_EQ(get_sizes()["w"], 2);
  run_and_write("1");
  EXPECT_EQ(get_sizes()["w"], 1);
}

TEST_F(SweepCache, HostFailuresAreNotCached) {
  const std::pair<const char*, const char*> host_failures[] = {
      {"full_device", "echo 2>/dev/null >/dev/full || exit 1"},
      {"full_disk", "echo 'write error: No space left on device' >&2; exit 1"},
      {"file_size", "(ulimit -f 0; echo >../big) 2>/dev/null || exit 1"},
      {"memory", "echo 'what(): std::bad_alloc' >&2; exit 1"},
      {"killed", "kill -9 $$"},
      {"killed_child", "sh -c 'kill -9 $$'; N=1"},
      {"missing_tool", "no-such-tool || exit 1"}};
  for (const auto& [name, script] : host_failures) add_workload(name, script);
  add_workload("own_failure", "[ -e fixed ] || exit 1; N=1");
  add_workload("group_kill", "setsid sh -c 'kill -9 0'; N=1");
  run_sweep();
  run_sweep();
  for (const auto& [name, script] : host_failures) EXPECT_EQ(count_runs(name), 2) << name;
  EXPECT_EQ(count_runs("own_failure"), 1);
  EXPECT_EQ(count_runs("group_kill"), 1);
  write("in/fixed", "");
  run_sweep();
  EXPECT_EQ(get_sizes()["own_failure"], 1);
}

TEST_F(SweepCache, ARunThatCannotBeRecordedWorksAndIsNotCached) {
  compile("deny", R"(
      #include <linux/filter.h>
      #include <linux/seccomp.h>
      #include <sys/prctl.h>
      #include <sys/syscall.h>
      int main(int argc, char** argv) {
        struct sock_filter code[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, argv[1][0] == 'p' ? SYS_ptrace : SYS_seccomp, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code});
        return execv(argv[2], argv + 2);
      })",
          "-include unistd.h");
  add_workload("w", "N=1");
  for (const std::string mechanism : {"ptrace", "seccomp"}) {
    EXPECT_THAT(run_sweep("./deny " + mechanism), HasSubstr("ok (not cached: " + mechanism));
    EXPECT_EQ(get_sizes()["w"], 1);
  }
  compile("in/debugged",
          "#include <sys/ptrace.h>\nint main() { return 2 + ptrace(PTRACE_TRACEME); }");
  add_workload("debugger", "./debugged; N=$?");
  EXPECT_THAT(run_sweep(), HasSubstr("not cached: it runs a debugger"));
  EXPECT_EQ(count_runs("w"), 3);
  EXPECT_EQ(get_sizes()["debugger"], 2);
}

TEST_F(SweepCache, ADamagedEntryIsRerun) {
  add_workload("w", "N=1");
  run_sweep();
  write("nested",
        R"({"status":)" + std::string(200000, '[') + std::string(200000, ']') + R"(,"a":1})");
  int expected_run_count = 1;
  for (const char* damage :
       {"cp nested $job/outcome.json", "cp nested $job/dependencies.json",
        "rm $job/dependencies.json", R"(echo '{"status":"ok"}' >$job/outcome.json)",
        R"(sed -i 's/global_accesses":24/global_accesses":48/g' $job/outcome.json)"}) {
    shell(std::string("job=$(echo out/runs/*); ") + damage);
    run_sweep();
    EXPECT_EQ(count_runs("w"), ++expected_run_count) << damage;
    EXPECT_EQ(get_sizes()["w"], 1) << damage;
  }
}

TEST_F(SweepCache, PathsNeedNotBeUtf8) {
  add_workload("w", "N=$(cat size*)");
  write("in/size\xfe%41", "1");
  shell("mv in/s.toml in/s\xff.toml && mv in in\xff");
  const std::string arguments = "sweep in\xff/s\xff.toml --out out\xff";
  ASSERT_EQ(gputlm(arguments).status, 0);
  EXPECT_THAT(gputlm(arguments).err, HasSubstr(kAllCached));
  write("in\xff/size\xfe%41", "2");
  ASSERT_EQ(gputlm(arguments).status, 0);
  EXPECT_EQ(get_sizes("out\xff")["w"], 2);
}

TEST_F(SweepCache, SlurmTasksRecordDependenciesToo) {
  add_workload("w", "N=$(cat size)");
  write("in/size", "1");
  write("sweeps.sh",
        "sweep() { \"$GPUTLM\" sweep in/s.toml --out out\xff --executor slurm; }\n"
        "sweep && sweep && echo 2 >in/size && sweep");
  const Result result = shell(source("testbenches/support/with-slurm") + " sh sweeps.sh");
  if (result.status == 77) GTEST_SKIP() << "starting Slurm needs its packages, root and namespaces";
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(count_runs("w"), 2);
  EXPECT_EQ(get_sizes("out\xff")["w"], 2);
}

}  // namespace
}  // namespace gputlm::test
