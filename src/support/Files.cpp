#include "support/Files.h"

#include "support/Error.h"
#include "support/FilesRead.h"

#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <mutex>
#include <set>
#include <unistd.h>

namespace lh {

Descriptor::~Descriptor() {
  if (fd >= 0)
    close(fd);
}

bool Descriptor::writeAll(std::string_view bytes) const {
  while (!bytes.empty()) {
    ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

std::string Descriptor::readFrom(uint64_t offset) const {
  std::string contents;
  char chunk[1 << 16];
  for (ssize_t count; (count = pread(fd, chunk, sizeof chunk, offset + contents.size())) > 0;)
    contents.append(chunk, count);
  return contents;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = environment("TMPDIR", "/tmp") + "/lh-XXXXXX";
  if (!mkdtemp(pattern.data()))
    badInput({pattern}, "cannot make a temporary folder: ", std::strerror(errno), "; set TMPDIR");
  path = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

namespace {

/// The files that were read, with links resolved. A write replaces a name, so another hard link to
/// the same contents loses nothing.
struct InputFiles {
  std::mutex mutex;
  bool guarded = false;
  std::set<fs::path> paths;
} inputFiles;

/// Empty if there is no such file.
fs::path resolved(const fs::path &path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

} // namespace

void protectInputs() { inputFiles.guarded = true; }

void addInput(const fs::path &path) {
  std::scoped_lock lock(inputFiles.mutex);
  if (std::error_code ignored; inputFiles.guarded && fs::is_regular_file(path, ignored))
    inputFiles.paths.insert(resolved(path));
}

void allowUpdate(const fs::path &path) {
  std::scoped_lock lock(inputFiles.mutex);
  inputFiles.paths.erase(resolved(path));
}

std::vector<fs::path> filesRead() {
  std::scoped_lock lock(inputFiles.mutex);
  return {inputFiles.paths.begin(), inputFiles.paths.end()};
}

static void requireNoInput(const fs::path &path) {
  std::scoped_lock lock(inputFiles.mutex);
  if (inputFiles.paths.contains(resolved(path)))
    badInput({path}, "this is also an input, and would be lost; name another file");
}

std::string readFile(const fs::path &path, uint64_t maxBytes) {
  addInput(path);
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::error_code unknown;
  uint64_t size = fs::file_size(path, unknown);
  std::string contents;
  char chunk[1 << 16];
  ssize_t count = -1;
  while (file && (count = read(file.get(), chunk, sizeof chunk)) > 0) {
    if (contents.size() + count > maxBytes || (!unknown && size > maxBytes))
      badInput({path}, "the file is larger than the limit of ", formatBytes(maxBytes));
    contents.append(chunk, count);
  }
  if (count < 0)
    badInput({path}, "cannot read the file: ", std::strerror(errno));
  return contents;
}

[[noreturn]] static void cannotWrite(const fs::path &path, const std::string &cause) {
  badInput({path}, "cannot write the file: ", cause);
}

/// A device or a pipe, such as /dev/stdout, must be written in place rather than replaced.
static bool isStream(const fs::path &path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

void requireWritable(const fs::path &path) {
  if (isStream(path))
    return;
  std::error_code error;
  if (fs::is_directory(path, error))
    cannotWrite(path, "it is a folder; name a file");
  fs::path folder = fs::absolute(path).parent_path();
  if (fs::create_directories(folder, error); error)
    cannotWrite(path, error.message());
  requireNoInput(path);
  if (access(folder.c_str(), W_OK) != 0)
    cannotWrite(path, std::strerror(errno));
}

void writeFile(const fs::path &path, std::string_view contents) {
  if (isStream(path)) {
    if (!Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC)).writeAll(contents))
      cannotWrite(path, std::strerror(errno));
    return;
  }
  requireWritable(path);
  fs::path target = fs::weakly_canonical(path); // write through a link
  fs::path draft = cat(target.string(), ".", getpid(), ".part");
  Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file && file.writeAll(contents) && fsync(file.get()) == 0 &&
      rename(draft.c_str(), target.c_str()) == 0)
    return;
  std::string cause = std::strerror(errno);
  unlink(draft.c_str());
  cannotWrite(path, cause);
}

fs::path programPath() {
  // Read once: after a rebuild the link names a deleted file.
  static const fs::path path = fs::read_symlink("/proc/self/exe");
  return path;
}

/// Of the program that holds this code, or of the library: that may be inside any program.
static fs::path prefix() {
  Dl_info symbol;
  link_map *object = nullptr;
  dladdr1(&inputFiles, &symbol, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP);
  bool isProgram = *object->l_name == '\0';
  return (isProgram ? programPath() : resolved(object->l_name)).parent_path().parent_path();
}

fs::path dataFolder() { return prefix() / "share/lh"; }
fs::path privateFolder() { return prefix() / "lib/lh"; }
fs::path simulatorPath() { return privateFolder() / "libze_xesim.so"; }

fs::path cacheFolder() {
  return fs::path(environment("XDG_CACHE_HOME", environment("HOME", ".") + "/.cache")) / "lh";
}

fs::path findProgram(const std::string &name) {
  for (const std::string &folder : split(environment("PATH"), ':'))
    if (fs::path path = fs::path(folder) / name; access(path.c_str(), X_OK) == 0)
      return path;
  return {};
}

} // namespace lh
