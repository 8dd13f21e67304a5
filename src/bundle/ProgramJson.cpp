// Programs and their descriptions as JSON, for a manifest or a message.

#include "bundle/Private.h"

#include <algorithm>

namespace lh::bundle {

Json toJson(const Description &description) {
  return {{"id", description.id},
          {"case", textOrNull(description.caseName)},
          {"schedule", description.schedule},
          {"workload", lh::toJson(description.workload)},
          {"params", description.params},
          {"shown", description.shown},
          {"estimate", description.estimate},
          {"peak", description.peak},
          {"variant", textOrNull(description.variant)},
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

void readSize(const Json &json, int64_t &number, std::string &formula) {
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

Json toJson(const Program &program) {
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

Program programFromJson(const Json &json) {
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

} // namespace lh::bundle
