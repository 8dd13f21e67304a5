#include "worker/Worker.h"

#include "worker/Interrupt.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <iostream>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace lh {

[[noreturn]] static void cannotStart() {
  throw Error(ExitCode::Failed, cat("cannot start a worker process: ", std::strerror(errno)));
}

constexpr size_t activityBytes = 4096;
/// Null unless this process is a worker.
static char *ownActivity = nullptr;

void reportActivity(const std::string &activity) {
  if (ownActivity)
    ownActivity[activity.copy(ownActivity, activityBytes - 1)] = '\0';
}

static std::shared_ptr<char> mapActivity() {
  void *page =
      mmap(nullptr, activityBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED)
    cannotStart();
  return {static_cast<char *>(page), [](char *start) { munmap(start, activityBytes); }};
}

static void becomeWorker(pid_t parent, int socket, int log) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent)
    _exit(1);
  setpgid(0, 0); // Ctrl-C is for the parent to handle
  for (int number : {SIGINT, SIGTERM, SIGHUP})
    std::signal(number, SIG_DFL);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  dup2(socket, Channel::workerFd);
  fcntl(Channel::workerFd, F_SETFD, 0);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  // Another worker's socket, or a lock, must not be kept open from here.
  closefrom(Channel::workerFd + 1);
}

Worker::Worker(const std::function<int()> &body)
    : log(memfd_create("lh-worker", MFD_CLOEXEC)), activity(mapActivity()) {
  int ends[2];
  if (!log || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    cannotStart();
  channel = Channel(Descriptor(ends[0]));
  Descriptor theirs(ends[1]);
  std::cout.flush();
  pid_t parent = getpid();
  pid = fork();
  if (pid < 0)
    cannotStart();
  if (pid > 0)
    return;
  becomeWorker(parent, ends[1], log.get());
  ownActivity = activity.get();
  int code = 1;
  try {
    code = body();
  } catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
  }
  _exit(code);
}

static int execute(const std::vector<std::string> &command) {
  std::vector<char *> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string &word : command)
    arguments.push_back(const_cast<char *>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  std::cerr << "cannot run " << command[0] << ": " << std::strerror(errno) << '\n';
  return 127;
}

Worker::Worker(const std::vector<std::string> &command)
    : Worker([&] { return execute(command); }) {}

Worker::Worker(const std::vector<std::string> &command, const fs::path &libraries)
    : Worker([&] {
        dup2(Channel::workerFd, STDIN_FILENO);
        dup2(Channel::workerFd, STDOUT_FILENO);
        if (std::string others = environment("LD_LIBRARY_PATH"); !libraries.empty())
          setenv("LD_LIBRARY_PATH",
                 cat(libraries.string(), others.empty() ? "" : ":", others).c_str(), 1);
        return execute(command);
      }) {
  channel.inLines = true;
}

void Worker::freeze(bool frozen) const {
  if (pid > 0)
    kill(-pid, frozen ? SIGSTOP : SIGCONT);
}

Worker::~Worker() { stop(); }

void Worker::stop() {
  if (pid <= 0)
    return;
  kill(-pid, SIGKILL);
  kill(pid, SIGKILL);
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
    continue;
  pid = -1;
}

void Worker::allow(double seconds) {
  limitSeconds = seconds;
  waited = {};
  deadline = Clock::now() + std::chrono::microseconds(int64_t(std::min(seconds, 1e9) * 1e6));
}

Reply Worker::fail(Reply::Kind kind) {
  // A program may close its descriptors well before it exits.
  auto running = [&] {
    siginfo_t info = {};
    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
  };
  while (kind == Reply::Kind::Ended && running()) {
    throwIfInterrupted();
    usleep(500);
    if (Clock::now() > deadline)
      kind = Reply::Kind::TimedOut;
  }
  stop();
  std::string failure;
  if (kind == Reply::Kind::TimedOut)
    failure = cat("gave no answer within ", limitSeconds, " s");
  else if (WIFSIGNALED(status))
    failure = cat("was ended by signal ", WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ')');
  else
    failure = cat("exited with status ", WEXITSTATUS(status));
  constexpr size_t kept = 2000;
  if (std::string said = trim(output()); !said.empty())
    failure += ": " + (said.size() > kept ? "..." + said.substr(said.size() - kept) : said);
  if (*activity)
    failure += cat("\n  ", activity.get());
  return {kind, {}, failure, waited.lapMs()};
}

Reply Worker::ask(const Json &request, double seconds) {
  logStart += output().size();
  allow(seconds);
  timeval patience = {static_cast<time_t>(std::min(seconds, 1e9)) + 1, 0};
  setsockopt(channel.fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  channel.send(request); // a failure shows as the worker's end
  Worker *self = this;
  return awaitAny({&self, 1}).second;
}

std::pair<size_t, Reply> Worker::awaitAny(std::span<Worker *const> workers) {
  std::vector<pollfd> sockets;
  for (const Worker *worker : workers)
    sockets.push_back({worker->channel.fd(), POLLIN, 0});
  for (;;) {
    throwIfInterrupted();
    constexpr int tickMs = 50;
    bool ready = poll(sockets.data(), sockets.size(), tickMs) > 0;
    for (size_t i = 0; i < workers.size(); ++i) {
      Worker &worker = *workers[i];
      if (ready && sockets[i].revents) {
        if (!worker.channel.readSome())
          return {i, worker.fail(Reply::Kind::Ended)};
        if (std::optional<Json> message = worker.channel.take())
          return {i, {Reply::Kind::Answered, std::move(*message), "", worker.waited.lapMs()}};
      } else if (Clock::now() > worker.deadline) {
        return {i, worker.fail(Reply::Kind::TimedOut)};
      }
    }
  }
}

ProgramOutput runProgram(const std::vector<std::string> &command, double seconds) {
  Worker worker(command);
  worker.allow(seconds);
  Worker *only = &worker;
  Reply reply = Worker::awaitAny({&only, 1}).second;
  if (reply.kind == Reply::Kind::Ended && worker.exitStatus() == 0)
    return {true, worker.output()};
  return {false, cat(fs::path(command[0]).filename().string(), ' ', reply.failure)};
}

} // namespace lh
