#include "sweep/Builder.h"

#include "bundle/Linker.h"
#include "support/Sha256.h"
#include "worker/Pool.h"

#include <iostream>

namespace lh {

static std::string keyOfPart(const Part &part) {
  Json all = {part.kernel->text, part.reads};
  if (const Kernel &kernel = *part.kernel; kernel.kind == programKind)
    all.push_back({toJson(kernel.signature), kernel.written.entry, kernel.written.updated});
  for (const auto &[size, range] : part.ranges)
    all.push_back({size, range.least, range.most, range.multipleOf});
  for (const Stage &stage : part.stages) {
    all.push_back({stage.name, stage.translate});
    for (const Step &step : stage.steps)
      all.push_back(step.identity());
  }
  return hashJson(all);
}

static std::string keyOfReference(const Cut &cut) {
  return sha256(cut.payload.source.text + cut.payload.entry + compactJson(toJson(cut.signature)));
}

std::string programKeyOf(const Point &point) {
  Json all = {keyOfReference(*point.parts.cut)};
  for (const Part &part : point.parts.all)
    all.push_back({keyOfPart(part), part.variant, part.when});
  return hashJson(all);
}

static Builder::Outcome outcomeOf(const Reply &reply) {
  if (reply.kind != Reply::Kind::Answered)
    return Record{{},
                  reply.kind == Reply::Kind::TimedOut ? Status::Timeout : Status::Crashed,
                  "the compiler " + reply.failure};
  if (reply.message.is_string())
    return Record{{}, Status::CompileError, reply.message};
  return bundle::programFromMessage(reply.message);
}

/// The points of a sweep often have the same to say.
static void tellOnce(const std::string &printed) {
  static std::set<std::string> told;
  if (!printed.empty() && told.insert(sha256(printed)).second)
    std::cerr << printed << (printed.ends_with('\n') ? "" : "\n");
}

std::vector<Builder::Task> Builder::tasksOf(const Parts &parts) const {
  std::vector<Task> tasks;
  if (!parts.obstacle.empty())
    return tasks;
  if (parts.cut->needsReference)
    tasks.push_back({keyOfReference(*parts.cut), [&] { return compile.reference(*parts.cut); }});
  for (const Part &part : parts.all) {
    bool edited = compile.hasEdit && &part == &parts.focused();
    tasks.push_back({keyOfPart(part) + (edited ? " edited" : ""),
                     [this, &part, edited] { return compile.part(part, edited); }});
  }
  return tasks;
}

Builder::Outcome Builder::link(const Point &point, const std::vector<Task> &tasks) const {
  const Parts &parts = point.parts;
  if (!parts.obstacle.empty())
    return Record{point.description, Status::Illegal, parts.obstacle, "every-kernel-legal"};
  const Cut &cut = *parts.cut;
  size_t firstPart = cut.needsReference;
  for (size_t i = 0; i < tasks.size(); ++i)
    if (const auto *failure = std::get_if<Record>(&compiled.at(tasks[i].key))) {
      bool namesKernel = i >= firstPart && cut.kernels.size() > 1;
      return Record{point.description, failure->status,
                    failure->reason + (namesKernel
                                           ? cat("\n  in kernel ", parts.all[i - firstPart].number)
                                           : "")};
    }

  auto programOf = [&](size_t task) {
    return std::get<bundle::Program>(compiled.at(tasks[task].key));
  };
  bundle::Linker linker(point.description.workload.signature());
  for (const ConstantTensor &constant : cut.constants)
    linker.addConstant(constant.spec, constant.bytes);
  for (size_t i = firstPart; const Part &part : parts.all)
    linker.add(programOf(i++), {part.number, part.kernel->buffers, part.variant, part.when,
                                part.number == cut.root});
  if (cut.needsReference)
    linker.addReference(programOf(0));
  bundle::Program program = linker.finish();
  try {
    bundle::validate(program, point.description.workload);
  } catch (const std::invalid_argument &error) {
    return Record{point.description, Status::CompileError, error.what()};
  }
  return program;
}

std::vector<Builder::Outcome> Builder::build(std::span<const Point> points) {
  if (points.empty())
    return {};
  std::vector<std::vector<Task>> tasks;
  std::vector<const Task *> fresh;
  std::map<std::string, Outcome> earlier = std::exchange(compiled, {});
  std::vector<const Point *> firstUsers;
  for (const Point &point : points)
    for (const Task &task : tasks.emplace_back(tasksOf(point.parts))) {
      if (earlier.contains(task.key))
        compiled.insert(earlier.extract(task.key));
      if (compiled.try_emplace(task.key).second) {
        fresh.push_back(&task);
        firstUsers.push_back(&point);
      }
    }

  std::vector<Reply> replies =
      runInWorkers(fresh.size(), jobs, timeoutSeconds, [&](size_t index) -> Json {
        try {
          return toMessage(fresh[index]->run());
        } catch (const CompileError &error) {
          return error.what();
        }
      });
  compileMs.clear();
  for (size_t i = 0; i < fresh.size(); ++i) {
    compiled[fresh[i]->key] = outcomeOf(replies[i]);
    tellOnce(replies[i].printed);
    compileMs[firstUsers[i]->description.id] += replies[i].ms;
  }

  std::vector<Outcome> outcomes;
  outcomes.reserve(points.size());
  for (size_t i = 0; i < points.size(); ++i)
    outcomes.push_back(link(points[i], tasks[i]));
  return outcomes;
}

} // namespace lh
