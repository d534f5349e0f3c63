#include "platforms/runtime/loader/tool_cache.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <random>
#include <thread>

#include "modules/common/error.h"
#include "modules/common/os/file_stamp.h"
#include "modules/common/os/files.h"
#include "platforms/runtime/loader/cache_store.h"

namespace gputlm::test {
namespace {

namespace fs = std::filesystem;

TEST(FileStamp, IncludesTheChangeTimeAndIsEmptyForARecentChange) {
  struct stat status {};
  status.st_ino = 12;
  status.st_size = 34;
  status.st_mtim = {56, 7};
  status.st_ctim = {89, 1};
  EXPECT_EQ(format_file_stamp(status), "12 34 56.000000007 89.000000001");
  status.st_ctim.tv_sec = std::time(nullptr) + 60;
  EXPECT_EQ(format_file_stamp(status), "");
}

class ToolCache : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory.data()), nullptr);
    setenv("GPUTLM_CACHE", directory.c_str(), 1);
  }
  void TearDown() override {
    unsetenv("GPUTLM_CACHE_SIZE");
    fs::remove_all(directory);
  }

  /// Returns `output`, unless the cache has an entry for `tool`.
  static std::string get_output(const char* tool, const char* output) {
    return code::get_or_generate(tool, {"-option"}, {"input"}, [&] { return output; });
  }

  fs::path get_entry_directory() const {
    return fs::path(directory) / code::kCacheEntrySubdirectory;
  }
  std::vector<fs::path> list_entries() const {
    return {fs::directory_iterator(get_entry_directory()), fs::directory_iterator()};
  }

  std::string directory = testing::TempDir() + "gputlm-XXXXXX";
};

TEST_F(ToolCache, StoresTheDigestOfEachToolBesideItsOutput) {
  EXPECT_EQ(get_output("/bin/sh", "first"), "first");
  EXPECT_EQ(get_output("/bin/sleep", "second"), "second");
  EXPECT_EQ(get_output("/bin/sh", "unused"), "first");
  EXPECT_EQ(list_entries().size(), 4);
}

TEST_F(ToolCache, ACorruptToolDigestIsComputedAgainAndTheOutputStaysValid) {
  const auto fail = []() -> std::string { throw InputError("the tool has failed"); };
  EXPECT_THROW(code::get_or_generate("/bin/sh", {}, {}, fail), InputError);
  const std::vector<fs::path> tool_digests = list_entries();
  ASSERT_EQ(tool_digests.size(), 1);
  get_output("/bin/sh", "output");
  replace_file(tool_digests[0], read_file(tool_digests[0], kKiB) + "0");
  EXPECT_EQ(get_output("/bin/sh", "unused"), "output");
}

TEST_F(ToolCache, TheSizeLimitIsAQuantityOfBytes) {
  setenv("GPUTLM_CACHE_SIZE", "0", 1);
  get_output("/bin/sh", "first");
  setenv("GPUTLM_CACHE_SIZE", "1KiB", 1);
  EXPECT_EQ(get_output("/bin/sh", "second"), "second");
  EXPECT_EQ(get_output("/bin/sh", "unused"), "second");
  for (const std::string value : {"large", "-1MiB", "2GHz"}) {
    setenv("GPUTLM_CACHE_SIZE", value.c_str(), 1);
    EXPECT_THAT([] { get_output("/bin/sh", ""); },
                testing::ThrowsMessage<InputError>(testing::AllOf(
                    testing::StartsWith("GPUTLM_CACHE_SIZE: "), testing::HasSubstr(value))));
  }
}

class CacheEviction : public ToolCache {
 protected:
  static constexpr Bytes kValueBytes = 1000;
  static constexpr Bytes kLimitBytes = 3500;  // Three entries with their headers.

  /// Incompressible, and determined by `seed`.
  static std::string make_value(unsigned seed, Bytes size = kValueBytes) {
    std::string value(size, '\0');
    std::generate(value.begin(), value.end(), std::mt19937(seed));
    return value;
  }
  /// File times are too coarse to order consecutive operations.
  void age_entries() const {
    for (const fs::path& path : list_entries())
      fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  }
  code::CacheStore make_store() const { return {get_entry_directory(), kLimitBytes}; }
};

TEST_F(CacheEviction, TheLeastRecentlyUsedEntryIsEvicted) {
  const code::CacheStore store = make_store();
  for (const char* key : {"a", "b", "c"}) {
    store.write_entry(key, make_value(*key));
    age_entries();
  }
  EXPECT_EQ(store.read_entry("a"), make_value('a'));
  store.write_entry("d", make_value('d'));
  store.write_entry("too large", make_value(0, kLimitBytes));
  EXPECT_EQ(store.read_entry("too large"), std::nullopt);
  EXPECT_EQ(store.read_entry("b"), std::nullopt);
  for (const char* key : {"a", "c", "d"}) EXPECT_EQ(store.read_entry(key), make_value(*key));
}

TEST_F(CacheEviction, TheLimitAppliesToCompressedEntries) {
  const std::string value(100 * kLimitBytes, 'x');
  make_store().write_entry("key", value);
  EXPECT_EQ(make_store().read_entry("key"), value);
}

TEST_F(CacheEviction, OtherFilesAreNeverDeleted) {
  make_store().write_entry("a", make_value(0));
  const fs::path copy = get_entry_directory() / "copy of an entry";
  const fs::path named_like_entry = get_entry_directory() / std::string(32, 'a');
  fs::copy_file(list_entries().at(0), copy);
  replace_file(named_like_entry, make_value(1, 2 * kLimitBytes));
  code::CacheStore(get_entry_directory(), 0).write_entry("b", "value");
  EXPECT_THAT(list_entries(), testing::UnorderedElementsAre(copy, named_like_entry));
}

TEST_F(CacheEviction, ConcurrentWritersKeepTheLimitAndNeverReadAWrongValue) {
  const auto access_entries = [this](unsigned first_seed) {
    const code::CacheStore store = make_store();
    for (unsigned seed = first_seed; seed < first_seed + 200; ++seed) {
      const std::string key = std::to_string(seed % 7);
      const std::string expected = make_value(seed % 7);
      EXPECT_EQ(store.read_entry(key).value_or(expected), expected);
      store.write_entry(key, expected);
    }
  };
  std::vector<std::thread> threads;
  for (unsigned index = 0; index < 4; ++index) threads.emplace_back(access_entries, index);
  for (std::thread& thread : threads) thread.join();
  EXPECT_LE(list_entries().size(), 3);
}

}  // namespace
}  // namespace gputlm::test
