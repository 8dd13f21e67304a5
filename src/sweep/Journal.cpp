// A line is: checksum, space, key, space, the record as JSON. The first record of each run also
// has the run's `context`, from which a later run can tell what has changed.

#include "sweep/Journal.h"

#include "support/Sha256.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace lh {

constexpr size_t checksumLength = 16;

static std::string checksumOf(std::string_view text) {
  return sha256(text).substr(0, checksumLength);
}

Journal::Journal(const fs::path &folder, const Json &context)
    : context(context), path(folder / cat("v1-", hashJson(context).substr(0, 32), ".journal")) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  file = Descriptor(open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file)
    problem = std::strerror(errno);
}

std::optional<Record> Journal::find(const std::string &key) {
  std::string fresh = file ? file.readFrom(bytesRead) : "";
  fresh.resize(fresh.rfind('\n') + 1); // another run may be halfway through a line
  bytesRead += fresh.size();
  for (const std::string &line : split(fresh, '\n')) {
    std::string_view body =
        std::string_view(line).substr(std::min(line.size(), checksumLength + 1));
    if (size_t space = body.find(' ');
        space != std::string_view::npos && line.starts_with(checksumOf(body)))
      lines[std::string(body.substr(0, space))] = body.substr(space + 1);
  }
  auto found = lines.find(key);
  try {
    return found == lines.end() ? std::nullopt
                                : std::optional(recordFromJson(Json::parse(found->second)));
  } catch (const std::exception &) {
    return std::nullopt;
  }
}

std::string Journal::store(const std::string &key, const Record &record) {
  if (file) {
    Json json = toJson(record);
    if (!contextStored)
      json["context"] = context;
    std::string body = cat(key, ' ', compactJson(json));
    flock(file.get(), LOCK_EX);
    // A line that was cut short must not swallow this one.
    char last = '\n';
    off_t size = lseek(file.get(), 0, SEEK_END);
    bool torn = size > 0 && (pread(file.get(), &last, 1, size - 1) != 1 || last != '\n');
    bool stored = file.writeAll(cat(torn ? "\n" : "", checksumOf(body), ' ', body, '\n')) &&
                  fdatasync(file.get()) == 0;
    contextStored |= stored;
    problem = stored ? "" : std::strerror(errno);
    flock(file.get(), LOCK_UN);
  }
  return problem.empty() ? "" : cat("cannot write the journal ", path.string(), ": ", problem);
}

/// Null if the journal's text has none that is whole.
static Json contextIn(const std::string &text) {
  for (const std::string &line : split(text, '\n'))
    if (line.find("\"context\":") != std::string::npos) {
      Json record = Json::parse(line.substr(std::min(line.find('{'), line.size())), nullptr, false);
      if (record.contains("context"))
        return record["context"];
    }
  return {};
}

static void addChanges(const std::string &field, const Json &before, const Json &now,
                       std::vector<std::string> &changes) {
  if (before.is_object() && now.is_object()) {
    Json both = now;
    both.update(before);
    for (const auto &[key, ignored] : both.items())
      addChanges(field.empty() ? key : cat(field, '.', key), member(before, key), member(now, key),
                 changes);
  } else if (before != now) {
    constexpr size_t longest = 60; // a hash tells a reader nothing
    std::string values = cat(" from ", compactJson(before), " to ", compactJson(now));
    changes.push_back(cat(field, " has changed", values.size() > longest ? "" : values));
  }
}

static std::vector<fs::path> latestJournals(const fs::path &folder) {
  constexpr size_t most = 8;
  std::vector<std::pair<fs::file_time_type, fs::path>> all;
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored))
    if (entry.path().extension() == ".journal" && entry.file_size(ignored) > 0)
      all.emplace_back(entry.last_write_time(ignored), entry.path());
  std::ranges::sort(all, std::greater());
  std::vector<fs::path> latest;
  for (size_t i = 0; i < std::min(most, all.size()); ++i)
    latest.push_back(all[i].second);
  return latest;
}

std::string Journal::whyMissing(const std::string &id) const {
  for (const fs::path &other : latestJournals(path.parent_path())) {
    std::string text = Descriptor(open(other.c_str(), O_RDONLY | O_CLOEXEC)).readFrom(0);
    size_t at = text.rfind("\"id\":" + compactJson(id));
    if (at == std::string::npos || text.find('\n', at) == std::string::npos)
      continue;
    if (other == path)
      return "the point's schedule, parameters or payload have changed";
    Json before = contextIn(text);
    if (before.is_null())
      return "another version of lh wrote them";
    std::vector<std::string> changes;
    addChanges("", before, context, changes);
    constexpr size_t mostShown = 3;
    if (size_t count = changes.size(); count > mostShown + 1) {
      changes.resize(mostShown);
      changes.push_back(cat("so have ", count - mostShown, " more fields"));
    }
    return join(changes, "; ");
  }
  return "";
}

} // namespace lh
