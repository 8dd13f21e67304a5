// A bundle as a folder: its manifest, and the files that this names.

#include "bundle/Bundle.h"

#include "bundle/Checksum.h"
#include "bundle/Private.h"
#include "support/Sha256.h"

#include <algorithm>
#include <set>

namespace lh::bundle {

constexpr int formatVersion = 1;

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
