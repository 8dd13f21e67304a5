#include "bundle/Bundle.h"

#include "bundle/Checksum.h"
#include "support/Sha256.h"

#include <algorithm>
#include <set>

namespace lh::bundle {

constexpr int formatVersion = 1;
static const std::vector<std::string> roleNames = {"input", "output", "scratch", "constant"};

template <typename... Parts>
[[noreturn]] static void invalid(const Parts &...parts) {
  throw std::invalid_argument(cat(parts...));
}

void Program::setCode(const std::string &file, const std::string &code) {
  files = {{file, code}};
  for (Launch &launch : launches)
    launch.file = file;
  kernel = {{"sha256", sha256(code)}};
}

size_t Program::bufferIndex(const std::string &name) const {
  for (size_t i = 0; i < buffers.size(); ++i)
    if (buffers[i].tensor.name == name)
      return i;
  invalid("there is no buffer '", name, "'");
}

static int64_t valueOf(const std::string &formula, int64_t number, const Sizes &sizes) {
  return formula.empty() ? number : evaluateFormula(formula, sizes);
}

static Launch launchAt(Launch launch, const Sizes &sizes) {
  for (size_t i = 0; i < launch.grid.size(); ++i)
    launch.grid[i] = valueOf(std::exchange(launch.gridFormulas[i], ""), launch.grid[i], sizes);
  for (Argument &argument : launch.arguments) {
    argument.value = valueOf(std::exchange(argument.formula, ""), argument.value, sizes);
    for (std::string &size : argument.shape)
      size = cat(evaluateFormula(size, sizes));
  }
  launch.when.clear();
  return launch;
}

Program Program::at(const Sizes &sizes) const {
  Program result{.kernel = kernel};
  std::set<std::string> used;
  for (const Launch &launch : launches)
    if (valueOf(launch.when, 1, sizes) != 0) {
      result.launches.push_back(launchAt(launch, sizes));
      for (const Argument &argument : launch.arguments)
        used.insert(argument.buffer);
      if (const Json &own = member(member(kernel, "variants"), launch.variant); own.is_object())
        result.kernel.update(own);
    }
  auto isLeftOut = [&](const Launch &launch) {
    return std::ranges::count(result.launches, launch.kernel, &Launch::kernel) == 0;
  };
  if (std::ranges::any_of(launches, isLeftOut))
    invalid("no variant of the kernel takes the sizes ", plainText(sizes));
  if (result.kernel.is_object())
    result.kernel.erase("variants");
  if (reference)
    result.reference = launchAt(*reference, sizes);
  for (const auto &[name, bytes] : files)
    if (std::ranges::count(result.launches, name, &Launch::file) ||
        std::ranges::count(buffers, name, &Buffer::file) || (reference && reference->file == name))
      result.files[name] = bytes;
  for (const Buffer &buffer : buffers) {
    if (buffer.role == Buffer::Role::Scratch && !used.contains(buffer.tensor.name))
      continue;
    std::vector<int64_t> &shape =
        result.buffers
            .emplace_back(Buffer{buffer.tensor, buffer.role, {}, buffer.file, buffer.startsAs})
            .tensor.shape;
    for (size_t i = 0; i < buffer.shapeFormulas.size(); ++i)
      shape[i] = valueOf(buffer.shapeFormulas[i], shape[i], sizes);
  }
  return result;
}

Program Program::only(const std::function<bool(const Launch &)> &keeps) const {
  Program part{buffers};
  for (const Launch &launch : launches)
    if (keeps(launch)) {
      part.launches.push_back(launch);
      part.files.emplace(launch.file, files.at(launch.file));
    }
  return part;
}

bool Program::isPrepared(const Buffer &buffer) const {
  auto isNamed = [&](bool once) {
    return std::ranges::any_of(launches, [&](const Launch &launch) {
      return launch.once == once &&
             std::ranges::count(launch.arguments, buffer.tensor.name, &Argument::buffer) > 0;
    });
  };
  return buffer.role == Buffer::Role::Scratch && isNamed(true) && isNamed(false);
}

Json toJson(const Description &description) {
  return {{"id", description.id},
          {"case", description.caseName.empty() ? Json() : Json(description.caseName)},
          {"schedule", description.schedule},
          {"workload", lh::toJson(description.workload)},
          {"params", description.params},
          {"shown", description.shown},
          {"estimate", description.estimate},
          {"peak", description.peak},
          {"variant", description.variant.empty() ? Json() : Json(description.variant)},
          {"kernels", description.kernels}};
}

Description descriptionFromJson(const Json &json) {
  return {json.at("id"),
          optionalMember<std::string>(json, "case").value_or(""),
          optionalMember<std::string>(json, "schedule").value_or(""),
          workloadFromJson(json.at("workload")),
          member(json, "params").is_object() ? json["params"] : Json::object(),
          json.value("shown", std::vector<std::string>()),
          member(json, "estimate"),
          member(json, "peak"),
          optionalMember<std::string>(json, "variant").value_or(""),
          member(json, "kernels").is_array() ? json["kernels"] : Json::array()};
}

static Json spell(int64_t number, const std::string &formula) {
  return formula.empty() ? Json(number) : Json(formula);
}

static void readSize(const Json &json, int64_t &number, std::string &formula) {
  if (json.is_string())
    formula = json;
  else
    number = json;
}

static Json tensorMapToJson(const Argument &argument) {
  Json json = {{"tensor_map", argument.buffer}, {"box", argument.box}};
  if (!argument.shape.empty())
    json["shape"] = shapeToJson(argument.shape);
  if (const std::optional<WindowMap> &windows = argument.windows)
    json["windows"] = {
        {"lower", windows->lower}, {"upper", windows->upper}, {"strides", windows->strides}};
  return json;
}

static Json toJson(const Argument &argument) {
  if (!argument.box.empty())
    return tensorMapToJson(argument);
  return argument.buffer.empty()
             ? Json{{cat('i', 8 * argument.bytes), spell(argument.value, argument.formula)}}
             : Json(argument.buffer);
}

static Json toJson(const Launch &launch) {
  Json json = {{"file", launch.file},   {"entry", launch.entry}, {"build_flags", launch.buildFlags},
               {"grid", Json::array()}, {"block", launch.block}, {"args", Json::array()}};
  for (size_t i = 0; i < launch.grid.size(); ++i)
    json["grid"].push_back(spell(launch.grid[i], launch.gridFormulas[i]));
  for (const Argument &argument : launch.arguments)
    json["args"].push_back(toJson(argument));
  if (launch.sharedBytes > 0)
    json["shared_bytes"] = launch.sharedBytes;
  if (launch.earlyStart)
    json["early_start"] = true;
  if (!launch.cpuFeatures.empty())
    json["cpu_features"] = launch.cpuFeatures;
  if (!launch.variant.empty())
    json["variant"] = launch.variant;
  if (!launch.when.empty())
    json["when"] = launch.when;
  if (launch.kernel > 0)
    json["kernel"] = launch.kernel;
  if (launch.once)
    json["once"] = true;
  return json;
}

static Json toJson(const Program &program) {
  Json json = {{"kernel", program.kernel}, {"buffers", Json::array()}, {"launches", Json::array()}};
  for (const auto &[tensor, role, formulas, file, startsAs] : program.buffers) {
    Json shape = tensor.shape;
    for (size_t i = 0; i < formulas.size(); ++i)
      shape[i] = spell(tensor.shape[i], formulas[i]);
    json["buffers"].push_back({{"name", tensor.name},
                               {"dtype", nameOf(tensor.type)},
                               {"shape", shape},
                               {"role", roleNames[static_cast<int>(role)]}});
    if (!file.empty())
      json["buffers"].back()["file"] = file;
    if (!startsAs.empty())
      json["buffers"].back()["starts_as"] = startsAs;
  }
  for (const Launch &launch : program.launches)
    json["launches"].push_back(toJson(launch));
  if (program.reference)
    json["reference"] = toJson(*program.reference);
  return json;
}

static std::optional<WindowMap> windowMapFromJson(const Json &json) {
  if (json.is_null())
    return std::nullopt;
  WindowMap windows{json.at("lower"), json.at("upper"), json.at("strides")};
  if (windows.lower.size() != windows.strides.size() ||
      windows.upper.size() != windows.strides.size())
    invalid("'lower', 'upper' and 'strides' of a tensor map's windows must be equally long");
  return windows;
}

static Argument argumentFromJson(const Json &json) {
  if (json.is_string())
    return {json};
  if (json.contains("tensor_map"))
    return {.buffer = json["tensor_map"],
            .box = {json.at("box").at(0), json.at("box").at(1)},
            .shape = shapeFromJson(member(json, "shape")),
            .windows = windowMapFromJson(member(json, "windows"))};
  Argument argument{.bytes = 4};
  for (int bytes : {1, 2, 8})
    if (json.contains(cat('i', 8 * bytes)))
      argument.bytes = bytes;
  readSize(json.at(cat('i', 8 * argument.bytes)), argument.value, argument.formula);
  return argument;
}

static Launch launchFromJson(const Json &json) {
  Launch launch{.file = json.at("file"),
                .entry = json.at("entry"),
                .buildFlags = json.value("build_flags", ""),
                .block = json.at("block"),
                .sharedBytes = json.value("shared_bytes", 0),
                .earlyStart = json.value("early_start", false),
                .cpuFeatures = json.value("cpu_features", std::vector<std::string>()),
                .variant = json.value("variant", ""),
                .when = json.value("when", ""),
                .kernel = json.value("kernel", 0),
                .once = json.value("once", false)};
  for (size_t i = 0; i < launch.grid.size(); ++i)
    readSize(json.at("grid").at(i), launch.grid[i], launch.gridFormulas[i]);
  for (const Json &argument : json.at("args"))
    launch.arguments.push_back(argumentFromJson(argument));
  return launch;
}

static Buffer bufferFromJson(const Json &json) {
  auto role = std::ranges::find(roleNames, json.at("role").get<std::string>());
  if (role == roleNames.end())
    invalid("unknown role ", json.at("role"), "; ", suggest("", roleNames));
  Buffer buffer{{json.at("name"), dtypeFromJson(json.at("dtype"))},
                static_cast<Buffer::Role>(role - roleNames.begin())};
  for (const Json &size : json.at("shape"))
    readSize(size, buffer.tensor.shape.emplace_back(), buffer.shapeFormulas.emplace_back());
  if (buffer.role == Buffer::Role::Constant)
    buffer.file = json.at("file");
  buffer.startsAs = json.value("starts_as", "");
  return buffer;
}

static Program programFromJson(const Json &json) {
  Program program;
  program.kernel = member(json, "kernel");
  for (const Json &buffer : json.at("buffers"))
    program.buffers.push_back(bufferFromJson(buffer));
  for (const Json &launch : json.at("launches"))
    program.launches.push_back(launchFromJson(launch));
  if (const Json &reference = member(json, "reference"); !reference.is_null())
    program.reference = launchFromJson(reference);
  return program;
}

Json toMessage(const Program &program) {
  Json message = toJson(program);
  for (const auto &[name, bytes] : program.files)
    message["files"][name] = Json::binary({bytes.begin(), bytes.end()});
  return message;
}

Program programFromMessage(const Json &message) {
  Program program = programFromJson(message);
  for (const auto &[name, bytes] : member(message, "files").items())
    program.files[name].assign(bytes.get_binary().begin(), bytes.get_binary().end());
  return program;
}

Buffer bufferOf(const Declaration &tensor, Buffer::Role role) {
  Buffer buffer{{tensor.name, tensor.type}, role};
  for (const Json &size : shapeToJson(tensor.shape))
    readSize(size, buffer.tensor.shape.emplace_back(), buffer.shapeFormulas.emplace_back());
  return buffer;
}

std::vector<Buffer> buffersOf(const Signature &signature) {
  std::vector<Buffer> buffers;
  buffers.reserve(signature.inputs.size() + signature.outputs.size());
  for (const Declaration &input : signature.inputs)
    buffers.push_back(bufferOf(input, Buffer::Role::Input));
  for (const Declaration &output : signature.outputs)
    buffers.push_back(bufferOf(output, Buffer::Role::Output));
  return buffers;
}

/// With the reference.
static std::vector<Launch *> allLaunches(Program &program) {
  std::vector<Launch *> all;
  all.reserve(program.launches.size() + 1);
  for (Launch &launch : program.launches)
    all.push_back(&launch);
  if (program.reference)
    all.push_back(&*program.reference);
  return all;
}

/// Those of the launches, and then those of the constants.
static std::vector<std::string *> fileNamesIn(Program &program) {
  std::vector<std::string *> names;
  for (Launch *launch : allLaunches(program))
    names.push_back(&launch->file);
  for (Buffer &buffer : program.buffers)
    if (buffer.role == Buffer::Role::Constant)
      names.push_back(&buffer.file);
  return names;
}

static void validateStart(const Buffer &buffer, const Buffer &source) {
  if ((source.role != Buffer::Role::Input && source.role != Buffer::Role::Constant) ||
      source.tensor.bytes() != buffer.tensor.bytes())
    invalid("buffer '", buffer.tensor.name,
            "' can start only as an input or a constant of its size");
}

static void validateLaunchesThatRunOnce(const Program &program, const Signature &signature) {
  for (const Launch &launch : program.launches)
    for (const std::vector<Declaration> &tensors : {signature.inputs, signature.outputs})
      for (const Declaration &tensor : tensors)
        if (launch.once && !tensor.constant &&
            std::ranges::count(launch.arguments, tensor.name, &Argument::buffer) > 0)
          invalid("'", launch.entry, "' runs once, and takes '", tensor.name,
                  "', which is no constant input; remove its 'once'");
}

void validate(const Program &general, const Workload &workload) {
  for (const std::string &size : workload.dynamic())
    if (workload.sizes().at(size) > maxDynamicSize)
      invalid("a dynamic size is at most ", maxDynamicSize, ", and ", size, " is ",
              workload.sizes().at(size));
  Program program = general.at(workload.sizes());
  std::vector<Buffer> wanted =
      Program{buffersOf(workload.signature())}.at(workload.sizes()).buffers;
  for (const Buffer &buffer : wanted) {
    const TensorSpec &tensor = buffer.tensor;
    const Buffer &found = program.buffers[program.bufferIndex(tensor.name)];
    // Bundles of version 0.1 have the dimensions of a user's tensors collapsed.
    bool same = workload.source.is_null()
                    ? found.tensor == tensor
                    : found.tensor.type == tensor.type && found.tensor.bytes() == tensor.bytes();
    if (!same || found.role != buffer.role)
      invalid("buffer '", tensor.name, "' is ", join(found.tensor.shape, "x"), 'x',
              nameOf(found.tensor.type), ", and the workload has it as an ",
              roleNames[static_cast<int>(buffer.role)], " of ", join(tensor.shape, "x"), 'x',
              nameOf(tensor.type), "; give the sizes and types that the kernel was made for");
  }
  auto outside = [](int64_t size) { return size < 1 || size > UINT32_MAX; };
  size_t scratch = 0;
  for (const Buffer &buffer : program.buffers) {
    scratch += buffer.role == Buffer::Role::Scratch || buffer.role == Buffer::Role::Constant;
    if (std::ranges::any_of(buffer.tensor.shape, [](int64_t size) { return size < 0; }))
      invalid("buffer '", buffer.tensor.name, "' has a size below 0");
    if (!buffer.startsAs.empty())
      validateStart(buffer, program.buffers[program.bufferIndex(buffer.startsAs)]);
  }
  if (program.buffers.size() != wanted.size() + scratch)
    invalid("the kernel has an input or output that the workload lacks");
  if (!workload.source.is_null() && !program.reference)
    invalid("a point of the user's own MLIR needs its 'reference'");
  for (const Launch *launch : allLaunches(program)) {
    if (std::ranges::any_of(launch->grid, outside) || std::ranges::any_of(launch->block, outside))
      invalid("the grid and block of '", launch->entry, "' must be from 1 to ", UINT32_MAX);
    for (const Argument &argument : launch->arguments)
      if (!argument.buffer.empty())
        program.bufferIndex(argument.buffer);
  }
  validateLaunchesThatRunOnce(program, workload.signature());
}

/// What a reader must know, beyond static products.
static const std::vector<std::string> features = {"dynamic",   "layers",    "mlir",
                                                  "signature", "starts_as", "tensor_maps"};

/// Whether it has a tensor map that is not of plain boxes with rows of 128 bytes.
static bool hasOtherTensorMaps(const Program &program) {
  for (const Launch &launch : program.launches)
    for (const Argument &argument : launch.arguments)
      if (!argument.box.empty()) {
        DType type = program.buffers[program.bufferIndex(argument.buffer)].tensor.type;
        if (argument.windows || argument.box[1] * bytesOf(type) != 128)
          return true;
      }
  return false;
}

void write(const Bundle &bundle, const fs::path &folder) {
  Json points = Json::array();
  std::set<std::string> required;
  // By hash: the points of one dynamic kernel share its files.
  std::map<std::string, std::string> written;
  for (const Point &point : bundle.points) {
    Program program = point.program;
    size_t before = written.size();
    for (std::string *name : fileNamesIn(program)) {
      const std::string &bytes = program.files.at(*name);
      size_t own = written.size() - before;
      auto [file, isNew] =
          written.emplace(sha256(bytes), cat('p', points.size(), own > 0 ? cat('-', own) : "",
                                             fs::path(*name).extension().string()));
      *name = file->second;
      if (isNew)
        writeFile(folder / *name, bytes);
    }
    points.push_back(toJson(point.description));
    points.back().update(toJson(program));
    points.back()["checksum"] = checksumOf(points.back());
    for (const std::string &feature : features)
      if (points.back()["workload"].contains(feature))
        required.insert(feature);
    // An MLP's reference is of a form that version 0.1 does not know.
    if (program.reference)
      required.insert("signature");
    if (!std::ranges::all_of(program.buffers, &std::string::empty, &Buffer::startsAs))
      required.insert("starts_as");
    if (hasOtherTensorMaps(program))
      required.insert("tensor_maps");
  }
  // Last, so that it never names a file that is not there.
  writeJsonFile(folder / "manifest.json", {{"version", formatVersion},
                                           {"target", bundle.target},
                                           {"arch", bundle.arch},
                                           {"requires", required},
                                           {"tool", bundle.tool},
                                           {"config", bundle.config},
                                           {"measure", lh::toJson(bundle.measure)},
                                           {"baselines", bundle.baselines},
                                           {"points", points}});
}

static Point readPoint(const Json &json, const fs::path &folder) {
  Point point{descriptionFromJson(json), programFromJson(json)};
  Program &program = point.program;
  validate(program, point.description.workload);
  std::string code;
  for (const std::string *name : fileNamesIn(program)) {
    fs::path file = fs::path(*name).lexically_normal();
    if (file.empty() || file.is_absolute() || *file.begin() == "..")
      invalid("the kernel file '", *name, "' must lie inside the bundle's folder");
    if (!program.files.contains(*name))
      code += program.files[*name] = readFile(folder / file);
  }
  for (const Buffer &buffer : program.buffers)
    if (!buffer.file.empty() && std::ssize(program.files[buffer.file]) != buffer.tensor.bytes())
      invalid("'", buffer.file, "' must hold the ", buffer.tensor.bytes(), " bytes of '",
              buffer.tensor.name, "'; pack the bundle again");
  // What was said of a kernel does not hold for one that the user has put in its place.
  if (std::string digest = sha256(code); member(program.kernel, "sha256") != digest)
    program.kernel = {{"sha256", digest}};
  return point;
}

Bundle read(const fs::path &folder) {
  fs::path path = folder.filename() == "manifest.json" ? folder : folder / "manifest.json";
  if (std::error_code ignored; !fs::exists(path, ignored))
    badInput({folder}, "this is no bundle, as it has no manifest.json; make one with 'lh pack'");
  Json manifest = readVersionedJson(path, "bundle", formatVersion);
  std::string where;
  try {
    for (const Json &feature : member(manifest, "requires"))
      if (!std::ranges::count(features, plainText(feature)))
        invalid("the bundle requires ", feature, ", which lh " LH_VERSION " lacks; upgrade lh");
    Bundle bundle{manifest.at("target"),
                  manifest.value("arch", ""),
                  measureOptionsFromJson(member(manifest, "measure")),
                  manifest.value("baselines", std::vector<std::string>()),
                  member(manifest, "tool"),
                  member(manifest, "config")};
    for (const Json &point : manifest.at("points")) {
      where = cat("points[", bundle.points.size(), "]: ");
      bundle.points.push_back(readPoint(point, path.parent_path()));
    }
    if (bundle.points.empty())
      invalid("the bundle has no points");
    return bundle;
  } catch (const Error &) {
    throw;
  } catch (const std::exception &error) {
    badInput({path}, where, causeOf(error));
  }
}

} // namespace lh::bundle
