#include "config/Yaml.h"
#include "Catch.h"

using namespace lh;

static Node parse(const std::string &text) { return parseYaml(text, {"f.yaml", 1, 1}); }

TEST_CASE("a key given twice is refused at its place") {
  CHECK_FAILS(parse("a: 1\nb:\n  c: 1\n  c: 2\n"),
              "2: f.yaml:4:3: duplicate key 'c', first given on line 3");
}

TEST_CASE("merge keys merge, and a map's own keys win") {
  Node root = parse("x: &x {a: 1, b: 2}\ny: &y {b: 5, c: 6}\nz: {a: 9, <<: [*x, *y]}");
  CHECK(root.require("z").toJson() == Json{{"a", 9}, {"b", 2}, {"c", 6}});
}

TEST_CASE("numbers as people write them") {
  for (auto [text, value] : {std::pair{"4_096", 4096},
                             {"\"64\"", 64},
                             {"0040", 40},
                             {"1e3", 1000},
                             {"64.0", 64},
                             {"0x40", 64},
                             {"+8", 8}})
    CHECK(parse(text).asInt() == value);
  CHECK_FAILS(parse("1.5").asInt(), "expected a whole number, found '1.5'");
  CHECK_FAILS(parse("99999999999999999999").asInt(0, 9), "beyond the limit of 9");
  for (const char *text : {"[1, 2, 3]", "1x2x3", "1 X 2 X 3", "\"1,2,3\""})
    CHECK(parse(text).asInts(3, 1, 9) == std::vector<int64_t>{1, 2, 3});
}

TEST_CASE("marks of other editors change nothing") {
  for (const char *text :
       {"\uFEFFa: [1]\n", "a:\r\n  - 1\r\n", "# b\ra: [1]\r", "---\na: [1]\n\n\n", "a: [1]\n---\n"})
    CHECK(parse(text).toJson() == Json{{"a", {1}}});
}

TEST_CASE("tabs and no-break spaces are named") {
  CHECK_FAILS(parse("a:\u00A01\nb: 2\n"), "f.yaml:1:3: this is a no-break space");
  CHECK_FAILS(parse("a:\n\tb: 1\n"), "f.yaml:2:1: a tab is used for indentation");
  CHECK_FAILS(parse("a:\n  b: 1\n\tc: 2\n"), "f.yaml:3:1: a tab");
}

TEST_CASE("limits are named") {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i)
    bomb += cat('a', i, ": &a", i, " [", join(std::vector(8, cat("*a", i - 1))), "]\n");
  CHECK_FAILS(parse(bomb), "limit of 128 MiB");
  CHECK_FAILS(parse(std::string(10'000, '[')), "limit of 64 levels");
  CHECK_FAILS(parse("&a [*a]"), "alias is inside");
  CHECK_FAILS(parse("a: 1\n---\nb: 2"), "a second YAML document");
  CHECK_FAILS(parse(","), "not valid YAML");
}

TEST_CASE("block text knows where it begins") {
  CHECK(parse("a:\n  b: |\n    text\n").require("a").require("b").place.str() == "f.yaml:3:5");
}
