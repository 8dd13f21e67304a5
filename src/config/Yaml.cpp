// Builds the tree from yaml-cpp's events. Its own tree takes duplicate keys, lacks `<<`, and has
// no bound on what aliases expand to.

#include "config/Yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

namespace lh {
namespace {

constexpr uint64_t maxFileBytes = 16 << 20;
constexpr size_t maxDepth = 64;
constexpr uint64_t maxExpandedBytes = 128 << 20;

class TreeBuilder : public YAML::EventHandler {
public:
  TreeBuilder(const std::string &text, Place origin)
      : lines(split(text, '\n')), origin(std::move(origin)) {}

  Place placeOf(const YAML::Mark &mark) const {
    return origin.line ? Place{origin.file, mark.line + 1, mark.column + 1} : origin;
  }

  /// Tabs are legal inside block text, so they are blamed only once parsing has failed.
  void blameTabs(size_t lastLine) const {
    for (size_t i = std::min(lastLine + 1, lines.size()); origin.line && i-- > 0;)
      if (size_t tab = lines[i].find('\t');
          tab < lines[i].find_first_not_of(" \t") && !trim(lines[i]).empty())
        badInput({origin.file, int(i) + 1, int(tab) + 1},
                 "a tab is used for indentation, which YAML forbids; indent with spaces");
  }

  /// Text pasted from a page has them, and they look like spaces.
  void blameNoBreakSpaces(size_t lastLine) const {
    for (size_t i = std::min(lastLine + 1, lines.size()); origin.line && i-- > 0;)
      if (size_t space = lines[i].find("\u00A0"); space < lines[i].find('#'))
        badInput({origin.file, int(i) + 1, int(space) + 1},
                 "this is a no-break space, which YAML takes for a letter; type a plain space");
  }

  void OnDocumentStart(const YAML::Mark &) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark &mark, YAML::anchor_t anchor) override {
    open(Node::Kind::Null, mark, anchor);
    close();
  }
  void OnScalar(const YAML::Mark &mark, const std::string &, YAML::anchor_t anchor,
                const std::string &value) override {
    open(Node::Kind::Scalar, mark, anchor);
    stack.back().node.text = value;
    moveToText(stack.back().node.place);
    charge(value.size(), mark);
    close();
  }
  void OnAlias(const YAML::Mark &mark, YAML::anchor_t anchor) override {
    auto found = anchors.find(anchor);
    if (found == anchors.end())
      badInput(placeOf(mark), "this alias is inside the value that it names; write the value out");
    charge(found->second.bytes, mark);
    requireDepth(found->second.depth, mark);
    add(Partial(found->second));
  }
  void OnSequenceStart(const YAML::Mark &mark, const std::string &, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Node::Kind::List, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark &mark, const std::string &, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Node::Kind::Map, mark, anchor);
  }
  void OnMapEnd() override { close(); }

  Node root;

private:
  /// A node whose children, keys and values alike, are still in `items`.
  struct Partial {
    Node node;
    YAML::anchor_t anchor;
    uint64_t bytes;
    size_t depth = 1;
  };

  void charge(uint64_t bytes, const YAML::Mark &mark) {
    total += bytes;
    if (total > maxExpandedBytes)
      badInput(placeOf(mark), "with its aliases expanded, the file passes the limit of ",
               maxExpandedBytes >> 20, " MiB of values");
  }

  void requireDepth(size_t more, const YAML::Mark &mark) const {
    if (stack.size() + more > maxDepth)
      badInput(placeOf(mark), "nesting is deeper than the limit of ", maxDepth, " levels");
  }

  void open(Node::Kind kind, const YAML::Mark &mark, YAML::anchor_t anchor) {
    requireDepth(1, mark);
    stack.push_back({{kind, placeOf(mark)}, anchor, total});
    charge(sizeof(Node) + origin.file.size(), mark);
  }

  void close() {
    Partial done = std::move(stack.back());
    stack.pop_back();
    if (done.node.isMap())
      pairUp(done.node);
    done.bytes = total - done.bytes;
    if (done.anchor)
      anchors[done.anchor] = done;
    add(std::move(done));
  }

  void add(Partial &&child) {
    if (!stack.empty()) {
      stack.back().depth = std::max(stack.back().depth, child.depth + 1);
      stack.back().node.items.push_back(std::move(child.node));
    } else if (root.isNull()) {
      root = std::move(child.node);
    } else if (!child.node.isNull()) {
      child.node.fail("a second YAML document starts here; remove the '---' above it");
    }
  }

  void pairUp(Node &map) const {
    std::vector<Node> children = std::exchange(map.items, {});
    std::vector<Node> merged;
    std::map<std::string, int> lineOfKey;
    for (size_t i = 0; i + 1 < children.size(); i += 2) {
      const Node &key = children[i];
      if (key.text == "<<") {
        for (Node &base : children[i + 1].asList())
          merged.push_back(std::move(base));
        continue;
      }
      if (auto [first, fresh] = lineOfKey.emplace(key.asString(), key.place.line); !fresh)
        key.fail("duplicate key '", key.text, "', first given on line ", first->second,
                 "; keep one of the two");
      map.entries.push_back({key.text, key.place, std::move(children[i + 1])});
    }
    for (const Node &base : merged)
      for (const Node::Entry &entry : base.asMap())
        if (lineOfKey.emplace(entry.key, 0).second)
          map.entries.push_back(entry);
  }

  /// Moves from the `|` of a block to its text, so that lines within it can be named.
  void moveToText(Place &place) const {
    if (place.line < 1 || size_t(place.line) >= lines.size())
      return;
    const std::string &line = lines[place.line - 1];
    if (size_t(place.column) > line.size() || line[place.column - 1] != '|')
      return;
    for (size_t i = place.line++; i < lines.size(); ++i)
      if (!trim(lines[i]).empty()) {
        place.column = int(lines[i].find_first_not_of(' ')) + 1;
        return;
      }
  }

  std::vector<std::string> lines;
  Place origin;
  std::vector<Partial> stack;
  std::map<YAML::anchor_t, Partial> anchors;
  uint64_t total = 0;
};

} // namespace

Node parseYaml(std::string text, const Place &origin) {
  if (text.starts_with("\xEF\xBB\xBF"))
    text.erase(0, 3);
  text = replaceAll(replaceAll(std::move(text), "\r\n", "\n"), "\r", "\n");
  TreeBuilder builder(text, origin);
  builder.root.place = origin;
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    // On a stray comma the parser yields empty documents without end.
    for (int documents = 0; parser.HandleNextDocument(builder);)
      if (++documents > 8)
        badInput(origin, "not valid YAML: expected one document; look for a stray ',' or '---'");
  } catch (const YAML::Exception &error) {
    builder.blameTabs(error.mark.line);
    builder.blameNoBreakSpaces(error.mark.line);
    badInput(builder.placeOf(error.mark), "not valid YAML: ", error.msg);
  }
  return std::move(builder.root);
}

Node loadYaml(const fs::path &path) {
  return parseYaml(readFile(path, maxFileBytes), {path, 1, 1});
}

} // namespace lh
