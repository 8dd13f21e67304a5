#include "sweep/Journal.h"
#include "Catch.h"

using namespace lh;

static Record recordNamed(const std::string &id) {
  return {.point = {.id = id, .workload = {.matmul = Matmul{}}}, .status = Status::Ok};
}

TEST_CASE("a journal cut or damaged anywhere keeps its whole records, and takes new ones") {
  TemporaryFolder folder;
  Journal first(folder.path, "context");
  first.store("a", recordNamed("a"));
  fs::path file = *fs::directory_iterator(folder.path);
  size_t firstLength = fs::file_size(file);
  first.store("b", recordNamed("b"));
  const std::string whole = readFile(file);

  for (size_t length = firstLength; length < whole.size() - 1; length += 7)
    for (const std::string &damaged :
         {whole.substr(0, length), whole.substr(0, length) + '~' + whole.substr(length + 1)}) {
      writeFile(file, damaged);
      Journal(folder.path, "context").store("c", recordNamed("c"));
      Journal reopened(folder.path, "context");
      CHECK(reopened.find("a")->point.id == "a");
      CHECK(!reopened.find("b"));
      CHECK(reopened.find("c")->point.id == "c");
    }
}

TEST_CASE("runs share a journal, the later record counts, and another context sees nothing") {
  TemporaryFolder folder;
  Journal one(folder.path, 1), other(folder.path, 1);
  CHECK(!other.find("key"));
  one.store("key", recordNamed("old"));
  one.store("key", recordNamed("new"));
  CHECK(other.find("key")->point.id == "new");
  CHECK(!Journal(folder.path, 2).find("key"));
}
