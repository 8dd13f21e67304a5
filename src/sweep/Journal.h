#pragma once

#include "report/Record.h"

namespace lh {

/// Finished points, a line each, in a file that is only appended to. Several runs may share it,
/// and any may be killed at any moment: a line whose checksum is wrong is passed over.
class Journal {
public:
  /// `context` is all that the points share and that could change a result; it names the file.
  Journal(const fs::path &folder, const Json &context);

  /// Sees what other runs have stored up to now.
  std::optional<Record> find(const std::string &key);
  /// Returns why the record is not on the disk; empty if it is.
  std::string store(const std::string &key, const Record &record);
  /// What has changed since the point with this id was last stored, in this journal or in one of
  /// the latest beside it. Empty if it never was.
  std::string whyMissing(const std::string &id) const;

private:
  Json context;
  bool contextStored = false;
  fs::path path;
  Descriptor file;
  std::string problem;
  uint64_t bytesRead = 0;
  std::map<std::string, std::string> lines;
};

} // namespace lh
