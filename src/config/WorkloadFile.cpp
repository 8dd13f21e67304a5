#include "config/WorkloadFile.h"

#include "config/Shipped.h"

#include <algorithm>
#include <numeric>

namespace lh {

static const std::vector<std::string> definitionKeys = {"keys",  "let",    "rules",
                                                        "flops", "inputs", "payload"};

PayloadText readPayloadFile(const fs::path &path) {
  std::string text = readFile(path, 64 << 20);
  if (text.starts_with("\xEF\xBB\xBF"))
    text.erase(0, 3);
  PayloadText source;
  source.append(text, {path, 1, 1});
  return source;
}

const WorkloadFile *WorkloadFile::of(const Node &reference) {
  static std::map<fs::path, std::unique_ptr<WorkloadFile>> known;
  fs::path path = fs::absolute(locate("workload", reference)).lexically_normal();
  if (known.contains(path))
    return known[path].get();
  std::unique_ptr<WorkloadFile> definition;
  for (bool isBase = true; const Node &file : loadChain("workload", reference, "use")) {
    for (const Node::Entry &entry : file.entries)
      if (std::ranges::count(definitionKeys, entry.key) && !(isBase && file.find("payload")))
        badInput(entry.place, "'", entry.key,
                 "' defines a workload, in a file that has a 'payload' and no 'use'");
    if (file.find("payload"))
      definition = std::make_unique<WorkloadFile>(file);
    isBase = false;
  }
  return (known[path] = std::move(definition)).get();
}

const WorkloadFile &WorkloadFile::of(const Workload &workload) {
  const Json &file = member(workload.source, "file");
  Node reference = scalarNode(file.is_null() ? dataFolder() / "workloads" /
                                                   (plainText(workload.keys.at("use")) + ".yaml")
                                             : fs::path(plainText(file)),
                              {"workload.use"});
  if (const WorkloadFile *found = of(reference))
    return *found;
  reference.fail(reference.text, " no longer has a 'payload'");
}

void WorkloadFile::eraseDefinition(Node &file) {
  if (file.find("payload"))
    file.erase("reference");
  for (const std::string &key : definitionKeys)
    file.erase(key);
}

WorkloadFile::WorkloadFile(const Node &file) : scope(baseScope()) {
  scope.allowPrefix("workload.");
  for (int index = 0; index < slot::FirstParam; ++index)
    scope.addSlot(cat("(slot ", index, ')'), {});
  static const Node nothing;
  auto section = [&](const char *key) -> const Node & {
    return file.find(key) ? *file.find(key) : nothing;
  };

  for (const Node::Entry &entry : section("keys").asMap())
    addKey(entry);
  for (const Node::Entry &entry : section("let").asMap())
    scope.define(entry.key, entry.place, entry.value);
  for (const Node::Entry &entry : section("rules").asMap())
    rules.push_back(parseRule(entry, scope));
  if (const Node *count = file.find("flops"))
    flops.emplace(*count, scope);
  for (const Node &input : section("inputs").asList())
    addInput(input);
  auto addPieces = [&](const Node &list) {
    for (const Node &piece : list.asList()) {
      if (piece.isMap())
        piece.allowKeys("a piece of a payload", {"text", "when"});
      addPiece(piece.isMap() ? piece.require("text") : piece, piece);
    }
  };
  addPieces(section("reference"));
  referencePieces = std::exchange(pieces, {});
  addPieces(file.require("payload"));
}

static bool isIdentifier(const std::string &name) {
  return !name.empty() && !std::isdigit(static_cast<unsigned char>(name[0])) &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

void WorkloadFile::addKey(const Node::Entry &entry) {
  static const std::vector<std::string> taken = {"version",    "use",      "mlir",  "entry",
                                                 "constant",   "dynamic",  "sizes", "signature",
                                                 "specialize", "reference"};
  if (!isIdentifier(entry.key) || std::ranges::count(taken, entry.key) ||
      std::ranges::count(definitionKeys, entry.key))
    badInput(entry.place, "a key cannot be named '", entry.key,
             "'; use letters, digits and '_', and no word that every workload has");
  Key key{entry.key, slotOfKey(entry.key, entry.place),
          scalarNode(entry.value.asString(), {}).toJson()};
  // 1.0 and 1e3 say that a fraction is fine too.
  if (key.fallback.is_number() && entry.value.text.find_first_of(".eE") != std::string::npos)
    key.fallback = key.fallback.get<double>();
  key.fallback = key.parse(entry.value);
  scope.alias(key.name, key.slot);
  keys.push_back(key);
}

Json WorkloadFile::Key::parse(const Node &value) const {
  constexpr int64_t largest = int64_t{1} << 40;
  if (fallback.is_boolean())
    return value.asBool();
  if (fallback.is_number_integer())
    return value.asInt(fallback < 0 ? -largest : 0, largest);
  if (fallback.is_number())
    return value.asNumber();
  if (!parseDType(fallback.get<std::string>()))
    return value.asString();
  std::optional<DType> type = parseDType(value.asString());
  if (!type)
    value.fail("unknown type '", value.text, "'; ", suggest(value.text, dtypeNames()));
  return nameOf(*type);
}

void WorkloadFile::addInput(const Node &node) {
  if (node.isMap())
    node.allowKeys("an input", {"name", "from", "to", "sorted"});
  const Node &name = node.isMap() ? node.require("name") : node;
  if (!isIdentifier(name.asString()) || name.text.starts_with("scratch") ||
      name.text.starts_with("expected") ||
      name.text.substr(0, name.text.find_first_of("0123456789")) == "out" ||
      std::ranges::count(inputs, name.text, &Input::name))
    name.fail(
        "an input cannot be named '", name.text,
        "'; use letters, digits and '_', each name once, and none of out, expected and scratch");
  Input &input = inputs.emplace_back(Input{name.text});
  if (node.entries.size() > 1) {
    input.from.emplace(node.require("from"), scope);
    input.to.emplace(node.require("to"), scope);
    input.sorted = node.find("sorted") && node.find("sorted")->asBool();
  }
}

void WorkloadFile::addPiece(const Node &node, const Node &options) {
  Node text = node;
  if (node.asString().find_first_of("\n{") == std::string::npos) {
    fs::path path = locate("payload", node);
    text = scalarNode(readPayloadFile(path).text, {path, 1, 1});
  }
  const Node *when = options.find("when");
  pieces.push_back({Template(text, scope), text.place,
                    when ? std::optional(Expression(*when, scope)) : std::nullopt});
}

const WorkloadFile::Key *WorkloadFile::findKey(const std::string &name) const {
  auto found = std::ranges::find(keys, name, &Key::name);
  return found == keys.end() ? nullptr : &*found;
}

std::vector<std::string> WorkloadFile::keyNames() const {
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const Key &key : keys)
    names.push_back(key.name);
  return names;
}

Json WorkloadFile::parseDynamic(const Node &list) const {
  std::vector<std::string> sizes;
  for (const Key &key : keys)
    if (key.fallback.is_number_integer())
      sizes.push_back(key.name);
  std::set<std::string> chosen;
  for (const Node &name : list.asList()) {
    if (!std::ranges::count(sizes, name.asString()))
      name.fail("unknown dynamic size '", name.text, "'; ", suggest(name.text, sizes));
    chosen.insert(name.text);
  }
  std::erase_if(sizes, [&](const std::string &size) { return !chosen.contains(size); });
  return sizes;
}

Env WorkloadFile::envOf(const Workload &workload) const {
  Env env(slot::FirstParam);
  for (const Key &key : keys)
    env.set(key.slot, workload.keys.value(key.name, key.fallback));
  return env;
}

std::map<int, std::string> WorkloadFile::openSlotsOf(const Workload &workload) const {
  std::map<int, std::string> open;
  for (const Key &key : keys)
    if (std::ranges::count(workload.dynamicKeys, key.name))
      open[key.slot] = key.name;
  return open;
}

static bool readsOpenSlot(const Expression &expression, const std::map<int, std::string> &open) {
  return std::ranges::any_of(expression.inputs(), [&](int index) { return open.contains(index); });
}

/// MLIR wants a point in every float, and has its own names for the smallest ones.
static std::string spellInMlir(const Json &value) {
  if (value.is_number_float())
    return cat(std::scientific, std::setprecision(17), value.get<double>());
  std::optional<DType> type =
      value.is_string() ? parseDType(value.get<std::string>()) : std::nullopt;
  return type && value == nameOf(*type) ? spell(*type) : Template::spell(value);
}

/// The `round`th value that stands in for the `number`th dynamic key. Static keys may have to
/// divide it.
static int64_t standInFor(size_t number, size_t round, const Env &env) {
  constexpr int64_t primes[2][8] = {{1009, 1117, 1229, 1361, 1481, 1601, 1733, 1867},
                                    {1021, 1151, 1259, 1399, 1511, 1637, 1777, 1907}};
  constexpr int64_t largestUnit = 8192; // so that an f32 holds the product
  int64_t unit = 2;
  for (int index = 0; index < slot::FirstParam; ++index)
    if (env[index].is_number_integer() && env[index] > 0 && env[index] <= largestUnit &&
        std::lcm(unit, env[index].get<int64_t>()) <= largestUnit)
      unit = std::lcm(unit, env[index].get<int64_t>());
  return primes[round][number % 8] * unit;
}

PayloadText WorkloadFile::renderWith(const Workload &workload, size_t round) const {
  std::map<int, std::string> open = openSlotsOf(workload);
  Env closed = envOf(workload), env = envOf(workload);
  for (const auto &[index, name] : open)
    closed.set(index, nullptr);
  for (size_t number = 0; const auto &[index, name] : open)
    env.set(index, standInFor(number++, round, closed));

  PayloadText source;
  auto spellHole = [&](const Expression &hole) {
    Json value = hole.evaluate(env);
    // A small one could be mistaken for a size that the text spells out; it must then be a
    // constant.
    constexpr int64_t unusual = 100;
    if (readsOpenSlot(hole, open) && value.is_number_integer() &&
        std::abs(value.get<int64_t>()) > unusual)
      source.standIns.emplace(value, hole.residue(env, open).formula);
    return spellInMlir(value);
  };
  for (const Piece &piece : pieces) {
    if (piece.when && readsOpenSlot(*piece.when, open))
      badInput(piece.when->where(), "this condition reads a dynamic key; keep that key static");
    if (!piece.when || piece.when->holds(env))
      source.append(piece.text.render(spellHole), piece.start);
  }
  if (source.lines.empty())
    badInput(pieces.front().start, "no piece of the payload applies to ", workload.label());
  return source;
}

Payload WorkloadFile::render(const Workload &workload) const {
  Env env = envOf(workload);
  for (const Rule &rule : rules)
    if (!rule.holds.holds(env))
      badInput(rule.holds.where(), workload.label(), " breaks rule '", rule.name,
               "': ", rule.otherwise.render(env));
  Payload payload{renderWith(workload, 0)};
  if (!workload.dynamicKeys.empty())
    payload.witness = renderWith(workload, 1);
  for (const Input &input : inputs)
    payload.inputNames.push_back(input.name);
  return payload;
}

std::optional<Payload> WorkloadFile::renderReference(const Workload &workload) const {
  const Json &named = member(member(workload.source, "reference"), "file");
  if (named.is_null() && referencePieces.empty())
    return std::nullopt;
  WorkloadFile other = *this;
  other.pieces = named.is_null() ? referencePieces : std::vector<Piece>();
  if (!named.is_null())
    other.addPiece(scalarNode(named, {"workload.reference"}), Node());
  return other.render(workload);
}

void WorkloadFile::describe(const Workload &workload, Signature &signature) const {
  Env env = envOf(workload);
  std::map<int, std::string> open = openSlotsOf(workload);
  auto valueOf = [&](const Expression &expression) {
    bool isOpen = readsOpenSlot(expression, open);
    Json value = isOpen ? Json(expression.residue(env, open).formula) : expression.evaluate(env);
    if (!isOpen && !value.is_number())
      badInput(expression.where(), "expected a number, and the value is ", value);
    return value;
  };
  if (flops)
    signature.flops = valueOf(*flops);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].from)
      continue;
    signature.inputs[i].draw = {{"from", valueOf(*inputs[i].from)}, {"to", valueOf(*inputs[i].to)}};
    if (inputs[i].sorted)
      signature.inputs[i].draw["sorted"] = true;
  }
}

} // namespace lh
