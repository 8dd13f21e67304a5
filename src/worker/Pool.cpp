#include "worker/Pool.h"

namespace lh {

Json answerOrError(const std::function<Json()> &produce) {
  try {
    return produce();
  } catch (const Error &error) {
    return {{"exit_code", static_cast<int>(error.code)}, {"error", error.what()}};
  }
}

void rethrowIfError(const Json &message) {
  if (message.contains("exit_code"))
    throw Error(message["exit_code"], message["error"]);
}

std::vector<Reply> runInWorkers(size_t count, int jobs, double seconds,
                                const std::function<Json(size_t)> &task) {
  std::vector<Reply> replies(count);
  std::vector<std::pair<size_t, std::unique_ptr<Worker>>> running;
  for (size_t next = 0; next < count || !running.empty();) {
    for (; next < count && running.size() < static_cast<size_t>(jobs); ++next) {
      auto body = [&] {
        return Channel::toParent().send(answerOrError([&] { return task(next); })) ? 0 : 1;
      };
      running.emplace_back(next, std::make_unique<Worker>(body)).second->allow(seconds);
    }
    std::vector<Worker *> workers;
    workers.reserve(running.size());
    for (const auto &entry : running)
      workers.push_back(entry.second.get());
    auto [which, reply] = Worker::awaitAny(workers);
    rethrowIfError(reply.message);
    if (reply.kind == Reply::Kind::Answered)
      reply.printed = workers[which]->output();
    replies[running[which].first] = std::move(reply);
    running.erase(running.begin() + which);
  }
  return replies;
}

} // namespace lh
