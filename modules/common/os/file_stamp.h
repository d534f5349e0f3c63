// Detecting that a regular file has changed, without reading it.
#pragma once

#include <sys/stat.h>

#include <string>

namespace gputlm {

/// The file's inode, size and mtime. A program can restore these after a write.
std::string format_file_version(const struct stat& status);

/// The version and the ctime, which every write changes. Empty if the ctime is so recent that
/// another write could get the same timestamp.
std::string format_file_stamp(const struct stat& status);

}  // namespace gputlm
