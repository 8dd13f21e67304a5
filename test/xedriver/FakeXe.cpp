// A mock of the `xe` kernel driver's render node, which test_real_driver.py builds and preloads.
//
// It is enough for Intel's compute runtime to find a device, allocate, and build kernels. Nothing
// executes: a submission signals its fences and is forgotten.
//
// FAKE_XE_MODEL  the numbers of `Model`, in order
// FAKE_XE_TREE   a folder that stands in for the node's files under /dev and /sys
// FAKE_XE_EXE    what /proc/self/exe should name, since the program is started through ld.so
// FAKE_XE_START  the script that starts a program so

// The header is newer than the kernel of some systems that we build on.
#if __has_include(<drm/xe_drm.h>)
#include <drm/xe_drm.h>

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#define NEXT(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

namespace {

struct Model {
  uint16_t pciId, revision;
  std::array<uint16_t, 3> ip; // zeros: the runtime derives the version from the id
  uint32_t slices, cores, threadsPerEngine, cacheBanks, vramGib;
};

constexpr uint32_t timerHz = 19'200'000, enginesPerCore = 8, bankKib = 1024, localKib = 128;
constexpr uint64_t gib = uint64_t{1} << 30;

Model model() {
  Model m = {};
  const char *numbers = getenv("FAKE_XE_MODEL");
  std::istringstream(numbers ? numbers : "") >> m.pciId >> m.revision >> m.ip[0] >> m.ip[1] >>
      m.ip[2] >> m.slices >> m.cores >> m.threadsPerEngine >> m.cacheBanks >> m.vramGib;
  return m;
}

// Files

/// A path, moved into the tree if it is one through which a GPU is found.
class Path {
public:
  explicit Path(const char *path) : original(path) {
    const char *tree = getenv("FAKE_XE_TREE");
    if (!path || !tree)
      return;
    for (std::string_view prefix : {"/dev/dri", "/sys/class/drm", "/sys/bus/pci/devices"})
      if (std::string_view(path).starts_with(prefix))
        moved = std::string(tree) + path;
  }
  operator const char *() const { return moved.empty() ? original : moved.c_str(); }

private:
  const char *original;
  std::string moved;
};

bool isNode(int fd) {
  struct stat node, file;
  int saved = errno;
  bool same = fd >= 0 && getenv("FAKE_XE_TREE") && !stat("/dev/dri/renderD128", &node) &&
              !fstat(fd, &file) && node.st_dev == file.st_dev && node.st_ino == file.st_ino;
  errno = saved;
  return same;
}

// Buffer objects are ranges of one sparse file, and an object's mmap offset is its place there.

struct Objects {
  struct Range {
    uint64_t offset, size;
  };
  std::mutex mutex;
  int file = memfd_create("fake-xe", MFD_CLOEXEC);
  uint64_t end = 0;
  std::map<uint32_t, Range> ranges;
};

Objects &objects() {
  static Objects &all = *new Objects; // the runtime frees buffers after static destructors
  return all;
}

uint32_t newId() {
  static std::atomic<uint32_t> last;
  return ++last;
}

int createObject(drm_xe_gem_create &request) {
  if (!request.size || request.size % 4096)
    return EINVAL;
  Objects &all = objects();
  std::lock_guard lock(all.mutex);
  if (ftruncate(all.file, all.end + request.size))
    return ENOMEM;
  request.handle = newId();
  all.ranges[request.handle] = {all.end, request.size};
  all.end += request.size;
  return 0;
}

int findOffset(drm_xe_gem_mmap_offset &request) {
  Objects &all = objects();
  std::lock_guard lock(all.mutex);
  auto found = all.ranges.find(request.handle);
  if (found == all.ranges.end())
    return ENOENT;
  request.offset = found->second.offset;
  return 0;
}

int closeObject(const drm_gem_close &request) {
  Objects &all = objects();
  std::lock_guard lock(all.mutex);
  return all.ranges.erase(request.handle) ? 0 : EINVAL;
}

// Queries

struct Bytes : std::vector<char> {
  template <class T>
  void add(const T &value) {
    const char *first = reinterpret_cast<const char *>(&value);
    insert(end(), first, first + sizeof value);
  }
};

/// Most answers are a count, padding, and that many items.
template <class T>
Bytes counted(const std::vector<T> &items) {
  Bytes bytes;
  bytes.add(uint64_t{items.size()});
  for (const T &item : items)
    bytes.add(item);
  return bytes;
}

Bytes engines() {
  std::vector<drm_xe_engine> list;
  for (uint16_t kind :
       {DRM_XE_ENGINE_CLASS_RENDER, DRM_XE_ENGINE_CLASS_COPY, DRM_XE_ENGINE_CLASS_COMPUTE})
    list.push_back({.instance = {.engine_class = kind}});
  return counted(list);
}

Bytes memoryRegions() {
  std::vector<drm_xe_mem_region> list = {
      {.mem_class = DRM_XE_MEM_REGION_CLASS_SYSMEM, .min_page_size = 4096, .total_size = 32 * gib}};
  if (uint64_t size = model().vramGib * gib)
    list.push_back({.mem_class = DRM_XE_MEM_REGION_CLASS_VRAM,
                    .instance = 1,
                    .min_page_size = 65536,
                    .total_size = size,
                    .cpu_visible_size = size});
  return counted(list);
}

Bytes config() {
  Model m = model();
  std::vector<uint64_t> info(DRM_XE_QUERY_CONFIG_MAX_EXEC_QUEUE_PRIORITY + 1);
  info[DRM_XE_QUERY_CONFIG_REV_AND_DEVICE_ID] = m.revision << 16 | m.pciId;
  info[DRM_XE_QUERY_CONFIG_FLAGS] = m.vramGib ? DRM_XE_QUERY_CONFIG_FLAG_HAS_VRAM : 0;
  info[DRM_XE_QUERY_CONFIG_MIN_ALIGNMENT] = m.vramGib ? 65536 : 4096;
  info[DRM_XE_QUERY_CONFIG_VA_BITS] = 48;
  info[DRM_XE_QUERY_CONFIG_MAX_EXEC_QUEUE_PRIORITY] = 1;
  return counted(info);
}

Bytes gts() {
  Model m = model();
  return counted<drm_xe_gt>({{.type = DRM_XE_QUERY_GT_TYPE_MAIN,
                              .reference_clock = timerHz,
                              .near_mem_regions = m.vramGib ? 2u : 1u,
                              .far_mem_regions = m.vramGib ? 1u : 0u,
                              .ip_ver_major = m.ip[0],
                              .ip_ver_minor = m.ip[1],
                              .ip_ver_rev = m.ip[2]}});
}

/// The firmware's table: a key, a count of words, and the words.
Bytes hardwareTable() {
  enum Key : uint32_t {
    Slices = 1,
    Cores = 2,
    EnginesPerCore = 3,
    ThreadsPerEngine = 15,
    ContextSaveMib = 62,
    BankKib = 64,
    LocalKib = 65,
  };
  Model m = model();
  const uint32_t table[][3] = {{Slices, 1, m.slices},
                               {Cores, 1, m.cores},
                               {EnginesPerCore, 1, enginesPerCore},
                               {ThreadsPerEngine, 1, m.threadsPerEngine},
                               {ContextSaveMib, 1, 64},
                               {BankKib, 1, bankKib},
                               {LocalKib, 1, localKib}};
  Bytes bytes;
  bytes.add(table);
  return bytes;
}

Bytes topology() {
  Model m = model();
  Bytes bytes;
  auto addMask = [&](uint16_t type, uint32_t count) {
    bytes.add(uint16_t{0}); // the GT
    bytes.add(type);
    bytes.add(uint32_t{sizeof(uint64_t)});
    bytes.add(UINT64_MAX >> (64 - count));
  };
  addMask(DRM_XE_TOPO_DSS_GEOMETRY, m.cores);
  addMask(DRM_XE_TOPO_DSS_COMPUTE, m.cores);
  addMask(DRM_XE_TOPO_L3_BANK, m.cacheBanks);
  addMask(DRM_XE_TOPO_SIMD16_EU_PER_DSS, enginesPerCore);
  return bytes;
}

Bytes cycles() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  uint64_t ns = now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
  Bytes bytes;
  bytes.add(drm_xe_query_engine_cycles{.clockid = CLOCK_MONOTONIC_RAW,
                                       .width = 64,
                                       .engine_cycles = static_cast<uint64_t>(ns * 1e-9 * timerHz),
                                       .cpu_timestamp = ns});
  return bytes;
}

int query(drm_xe_device_query &request) {
  Bytes bytes;
  switch (request.query) {
  case DRM_XE_DEVICE_QUERY_ENGINES:
    bytes = engines();
    break;
  case DRM_XE_DEVICE_QUERY_MEM_REGIONS:
    bytes = memoryRegions();
    break;
  case DRM_XE_DEVICE_QUERY_CONFIG:
    bytes = config();
    break;
  case DRM_XE_DEVICE_QUERY_GT_LIST:
    bytes = gts();
    break;
  case DRM_XE_DEVICE_QUERY_HWCONFIG:
    bytes = hardwareTable();
    break;
  case DRM_XE_DEVICE_QUERY_GT_TOPOLOGY:
    bytes = topology();
    break;
  case DRM_XE_DEVICE_QUERY_ENGINE_CYCLES:
    bytes = cycles();
    break;
  default:
    return EINVAL;
  }
  if (!request.size)
    request.size = bytes.size();
  else if (request.size == bytes.size())
    memcpy(reinterpret_cast<void *>(request.data), bytes.data(), bytes.size());
  else
    return EINVAL;
  return 0;
}

// Requests

int version(drm_version &request) {
  if (request.name)
    strncpy(request.name, "xe", request.name_len);
  request.version_major = request.version_minor = 1;
  request.name_len = 2;
  request.date_len = request.desc_len = 0;
  return 0;
}

/// A binding's fences are at addresses of the CPU.
int bind(const drm_xe_vm_bind &request) {
  const auto *syncs = reinterpret_cast<const drm_xe_sync *>(request.syncs);
  for (uint32_t i = 0; i < request.num_syncs; ++i)
    if (syncs[i].type == DRM_XE_SYNC_TYPE_USER_FENCE && syncs[i].addr)
      *reinterpret_cast<volatile uint64_t *>(syncs[i].addr) = syncs[i].timeline_value;
  return 0;
}

/// A submission's are at addresses of the GPU, so they are written when somebody waits for them.
int await(const drm_xe_wait_user_fence &request) {
  auto &fence = *reinterpret_cast<volatile uint64_t *>(request.addr);
  if (request.op != DRM_XE_UFENCE_WAIT_OP_NEQ && (fence & request.mask) < request.value)
    fence = (fence & ~request.mask) | (request.value & request.mask);
  return 0;
}

/// Returns an errno.
int answer(unsigned long code, void *argument) {
  auto as = [&]<class T>(int (*handler)(T &)) { return handler(*static_cast<T *>(argument)); };
  switch (static_cast<uint32_t>(code)) {
  case DRM_IOCTL_VERSION:
    return as(version);
  case DRM_IOCTL_GEM_CLOSE:
    return as(closeObject);
  case DRM_IOCTL_XE_DEVICE_QUERY:
    return as(query);
  case DRM_IOCTL_XE_GEM_CREATE:
    return as(createObject);
  case DRM_IOCTL_XE_GEM_MMAP_OFFSET:
    return as(findOffset);
  case DRM_IOCTL_XE_VM_BIND:
    return as(bind);
  case DRM_IOCTL_XE_WAIT_USER_FENCE:
    return as(await);
  case DRM_IOCTL_XE_VM_CREATE:
    static_cast<drm_xe_vm_create *>(argument)->vm_id = newId();
    return 0;
  case DRM_IOCTL_XE_EXEC_QUEUE_CREATE:
    static_cast<drm_xe_exec_queue_create *>(argument)->exec_queue_id = newId();
    return 0;
  case DRM_IOCTL_XE_EXEC_QUEUE_GET_PROPERTY: // whether it is banned
    static_cast<drm_xe_exec_queue_get_property *>(argument)->value = 0;
    return 0;
  case DRM_IOCTL_XE_EXEC:
  case DRM_IOCTL_XE_EXEC_QUEUE_DESTROY:
  case DRM_IOCTL_XE_VM_DESTROY:
    return 0;
  default:
    return EINVAL;
  }
}

template <class T>
T firstOf(va_list list) {
  T value = va_arg(list, T);
  va_end(list);
  return value;
}

} // namespace

extern "C" {

int ioctl(int fd, unsigned long code, ...) noexcept {
  va_list list;
  va_start(list, code);
  void *argument = firstOf<void *>(list);
  if (!isNode(fd))
    return NEXT(ioctl)(fd, code, argument);
  int error = answer(code, argument);
  if (!error)
    return 0;
  errno = error;
  return -1;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) noexcept {
  bool mocked = !(flags & MAP_ANONYMOUS) && isNode(fd);
  return mmap64(address, size, protection, flags, mocked ? objects().file : fd, offset);
}

int open(const char *path, int flags, ...) {
  va_list list;
  va_start(list, flags);
  return open64(Path(path), flags, firstOf<mode_t>(list));
}

FILE *fopen(const char *path, const char *mode) { return NEXT(fopen)(Path(path), mode); }
FILE *fopen64(const char *path, const char *mode) { return NEXT(fopen64)(Path(path), mode); }
DIR *opendir(const char *path) { return NEXT(opendir)(Path(path)); }
int access(const char *path, int mode) noexcept { return NEXT(access)(Path(path), mode); }
int stat(const char *path, struct stat *out) noexcept { return NEXT(stat)(Path(path), out); }

ssize_t readlink(const char *path, char *out, size_t size) noexcept {
  const char *program = getenv("FAKE_XE_EXE");
  if (!program || strcmp(path, "/proc/self/exe"))
    return NEXT(readlink)(Path(path), out, size);
  size = std::min(size, strlen(program));
  memcpy(out, program, size);
  return size;
}

/// lh opens devices in lh-exec, which lies beside it: start such programs on the mock too.
int execvp(const char *file, char *const *arguments) noexcept {
  const char *program = getenv("FAKE_XE_EXE"), *script = getenv("FAKE_XE_START");
  auto folderOf = [](std::string_view path) { return path.substr(0, path.rfind('/') + 1); };
  if (!program || !script || folderOf(file) != folderOf(program))
    return NEXT(execvp)(file, arguments);
  std::vector<const char *> words = {script, file};
  do
    words.push_back(*++arguments);
  while (*arguments);
  return execv(script, const_cast<char *const *>(words.data()));
}

} // extern "C"
#endif
