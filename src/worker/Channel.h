#pragma once

#include "support/Json.h"

namespace lh {

/// One end of a socket that carries whole JSON values, binary parts included.
class Channel {
public:
  explicit Channel(Descriptor socket) : socket(std::move(socket)) {}
  /// In a worker: the way to its parent.
  static Channel toParent();

  /// False if the other side has gone.
  bool send(const Json &message);
  /// Waits for a message; nothing once the other side has gone.
  std::optional<Json> receive();

  /// For `poll`: `readSome` takes what has come, and is false at the end; `take` never waits.
  int fd() const { return socket.get(); }
  bool readSome();
  std::optional<Json> take();

  static constexpr int workerFd = 3;
  /// For a program that is not ours: each value is a line of text. One that is no JSON comes as
  /// a string.
  bool inLines = false;

private:
  Descriptor socket;
  std::string received;
};

} // namespace lh
