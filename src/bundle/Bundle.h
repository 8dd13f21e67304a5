#pragma once

#include "bundle/MeasureOptions.h"
#include "workload/Workload.h"

#include <array>
#include <functional>

namespace lh::bundle {

struct Buffer {
  enum class Role { Input, Output, Scratch, Constant };
  TensorSpec tensor;
  Role role;
  /// By dimension, where a size is dynamic. Every formula here is empty where the number holds.
  std::vector<std::string> shapeFormulas;
  /// Of a constant: the one of the program's files that holds its elements.
  std::string file;
  /// The input or constant whose bytes it holds before the first launch; empty for none.
  std::string startsAs;
};

/// Of a tensor map that gathers the windows of a convolution. Each has an entry for every dimension
/// between the first and the last, outermost first.
struct WindowMap {
  /// How far the first and the last window start from the first and the last pixel.
  std::vector<int64_t> lower, upper;
  std::vector<int64_t> strides;
};

/// A buffer's address, or else a number.
struct Argument {
  std::string buffer;
  int64_t value = 0;
  int bytes = 8;
  /// If not empty, the buffer is passed as a CUDA tensor map, for boxes of these rows and columns.
  std::vector<int64_t> box;
  std::string formula;
  /// The shape that a tensor map gives the buffer, as formulas; empty for the buffer's own.
  std::vector<std::string> shape;
  /// If set, a box's rows are the pixels at one place in so many consecutive windows.
  std::optional<WindowMap> windows;
};

struct Launch {
  std::string file;
  std::string entry;
  std::string buildFlags;
  /// In workgroups, and in work-items.
  std::array<int64_t, 3> grid = {1, 1, 1}, block = {1, 1, 1};
  std::vector<Argument> arguments;
  int64_t sharedBytes = 0;
  /// Whether the kernel itself waits for the launch before it, and so may be started sooner.
  bool earlyStart = false;
  /// What a CPU must have to run it.
  std::vector<std::string> cpuFeatures;
  std::array<std::string, 3> gridFormulas;
  /// The specialisation that it belongs to, and the formula that says whether it runs.
  std::string variant, when;
  /// Which of the point's `kernels` it is part of.
  int64_t kernel = 0;
  /// Whether it reads only what stays the same between calls, so that the scratch which it fills
  /// can be kept. No other launch writes that scratch, and only its `when` may be a formula. In a
  /// part that is not linked yet, it says that this holds if the inputs which it names are
  /// constant.
  bool once = false;
};

/// All that the compiler hands to a device.
struct Program {
  std::vector<Buffer> buffers;
  std::vector<Launch> launches;
  /// By name, as the launches call them.
  std::map<std::string, std::string> files;
  /// For the record: the hash, and what the vendor's compiler said of the code.
  Json kernel;
  /// The payload's plain lowering, for the host's CPU; a single `matmul` needs none.
  std::optional<Launch> reference;

  /// Makes `code` the one file that every launch is in.
  void setCode(const std::string &file, const std::string &code);
  size_t bufferIndex(const std::string &name) const;
  /// With numbers for its formulas, and only the launches and scratch that these sizes use.
  Program at(const Sizes &sizes) const;
  /// With the same buffers, and only some of the launches.
  Program only(const std::function<bool(const Launch &)> &keeps) const;
  /// Whether it is scratch that is filled once, and read by every call.
  bool isPrepared(const Buffer &buffer) const;
};

/// What a point is, before it is compiled or run.
struct Description {
  std::string id;
  std::string caseName;
  std::string schedule;
  Workload workload;
  Json params = Json::object();
  /// The parameters on the point's line.
  std::vector<std::string> shown;
  /// Null, or {time_ms, arch, bound}.
  Json estimate;
  /// Null, or the hardware's {arch, gflops, gb_per_s, pci_ids}: no true time beats it.
  Json peak;
  /// With dynamic sizes: the specialisation that these take.
  std::string variant;
  /// In the order in which they run, each {kind, sizes, lines, params, time_ms}.
  Json kernels = Json::array();
};

struct Point {
  Description description;
  Program program;
};

struct Bundle {
  std::string target;
  std::string arch;
  MeasureOptions measure;
  std::vector<std::string> baselines;
  Json tool;
  Json config;
  std::vector<Point> points;
};

/// The functions that read JSON throw std::exception on what does not fit.
Json toJson(const Description &description);
Description descriptionFromJson(const Json &json);

/// With the files' bytes, for a message between processes.
Json toMessage(const Program &program);
Program programFromMessage(const Json &message);

/// The inputs, then the outputs.
std::vector<Buffer> buffersOf(const Signature &signature);
Buffer bufferOf(const Declaration &tensor, Buffer::Role role);

/// Fails, with the cause, unless at the workload's sizes `program` has its tensors, and sound
/// launches.
void validate(const Program &program, const Workload &workload);

void write(const Bundle &bundle, const fs::path &folder);
Bundle read(const fs::path &folder);

} // namespace lh::bundle
