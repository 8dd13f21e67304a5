#include "worker/Channel.h"

#include <cstring>
#include <fcntl.h>
#include <sys/socket.h>

namespace lh {

Channel Channel::toParent() {
  fcntl(workerFd, F_SETFD, FD_CLOEXEC);
  return Channel(Descriptor(workerFd));
}

bool Channel::send(const Json &message) {
  std::string frame(sizeof(uint64_t), '\0');
  Json::to_cbor(message, frame);
  uint64_t size = frame.size() - sizeof size;
  std::memcpy(frame.data(), &size, sizeof size);
  if (inLines)
    frame = compactJson(message) + '\n';
  for (std::string_view rest = frame; !rest.empty();) {
    ssize_t sent = ::send(socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR)
      return false;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

bool Channel::readSome() {
  char chunk[1 << 16];
  ssize_t count = recv(socket.get(), chunk, sizeof chunk, 0);
  received.append(chunk, std::max<ssize_t>(count, 0));
  return count > 0 || (count < 0 && errno == EINTR);
}

std::optional<Json> Channel::take() {
  if (inLines) {
    size_t end = received.find('\n');
    if (end == std::string::npos)
      return std::nullopt;
    std::string line = received.substr(0, end);
    received.erase(0, end + 1);
    Json message = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    return message.is_discarded() ? Json(line) : message;
  }
  uint64_t size;
  if (received.size() < sizeof size)
    return std::nullopt;
  std::memcpy(&size, received.data(), sizeof size);
  if (received.size() - sizeof size < size)
    return std::nullopt;
  Json message = Json::from_cbor(received.substr(sizeof size, size));
  received.erase(0, sizeof size + size);
  return message;
}

std::optional<Json> Channel::receive() {
  do {
    if (std::optional<Json> message = take())
      return message;
  } while (readSome());
  return std::nullopt;
}

} // namespace lh
