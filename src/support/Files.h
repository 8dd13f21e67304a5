#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace lh {

namespace fs = std::filesystem;

/// Owns a file descriptor.
class Descriptor {
public:
  explicit Descriptor(int fd = -1) : fd(fd) {}
  Descriptor(Descriptor &&other) noexcept : fd(std::exchange(other.fd, -1)) {}
  Descriptor &operator=(Descriptor &&other) noexcept {
    std::swap(fd, other.fd);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd; }
  explicit operator bool() const { return fd >= 0; }
  /// False, with errno set, if not all of `bytes` went out.
  bool writeAll(std::string_view bytes) const;
  /// Everything from `offset` to the end.
  std::string readFrom(uint64_t offset) const;

private:
  int fd;
};

/// A new folder that goes, with its contents, when this object does.
class TemporaryFolder {
public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder &) = delete;
  ~TemporaryFolder();
  fs::path path;
};

/// These two throw a bad-input error that names the file and the cause.
std::string readFile(const fs::path &path, uint64_t maxBytes = uint64_t{1} << 32);
/// Readers see the old contents or the new, never a part. Makes missing folders.
void writeFile(const fs::path &path, std::string_view contents);
/// Fails now if `writeFile` could not create `path` later.
void requireWritable(const fs::path &path);

/// From now on, this process refuses to write over any file that it reads.
void protectInputs();
/// Counts a file as read: for one that a child process will read.
void addInput(const fs::path &path);
/// For a file that was read in order to be updated.
void allowUpdate(const fs::path &path);

fs::path programPath();
/// The shipped configs, schedules, workloads and architectures.
fs::path dataFolder();
/// The libraries and programs that only lh uses.
fs::path privateFolder();
fs::path simulatorPath();
/// The user's cache: journals, and tools that `./dev` fetched.
fs::path cacheFolder();
/// Empty if `name` is not on PATH.
fs::path findProgram(const std::string &name);

} // namespace lh
