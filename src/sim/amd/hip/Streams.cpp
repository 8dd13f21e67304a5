// Streams, events and graphs. A stream that the host has made runs nothing until the host waits or
// asks, so a host that does neither sees no result.

#include "sim/amd/hip/Calls.h"

namespace lh::sim::amd {
namespace {

struct Graph {
  std::vector<Command> commands;
};

struct HipStream {
  /// Whether it takes turns with the null stream.
  bool blocks = true;
  std::shared_ptr<Graph> capture;
  Stream stream;

  void wait() const {
    Stream::advanceAll();
    stream.noteFinished();
  }
};

struct HipEvent {
  /// Each record makes a new one.
  std::shared_ptr<Event> latest;
};

/// The null stream also goes by 1 and 2.
bool isNullStream(Handle stream) { return reinterpret_cast<uint64_t>(stream) <= 2; }

HipStream &streamOf(Handle handle) {
  static auto &nullStream = *new HipStream; // outlives the host's destructors
  return isNullStream(handle) ? nullStream : *get<HipStream>(handle);
}

Handle newStream(unsigned flags) {
  auto stream = std::make_shared<HipStream>();
  stream->blocks = !(flags & hip::nonBlockingStream);
  return add(stream);
}

void synchronize(Handle handle) {
  if (streamOf(handle).capture)
    throw Refusal(Status::StreamCaptureUnsupported, "the stream is capturing a graph");
  streamOf(handle).wait();
  for (const auto &[address, stream] : objects<HipStream>())
    if (isNullStream(handle) && stream->blocks)
      stream->wait();
}

void record(Handle handle, Handle stream) {
  if (streamOf(stream).capture)
    throw Refusal(Status::StreamCaptureUnsupported, "events in graphs are not simulated");
  auto &event = get<HipEvent>(handle)->latest = std::make_shared<Event>();
  submit(stream, {.description = "the record of an event", .signal = event});
}

void waitInStream(Handle stream, Handle handle) {
  if (const auto &event = get<HipEvent>(handle)->latest)
    submit(stream, {.description = "a wait for an event", .waits = {event}});
}

/// Null if it was never recorded.
const Event *awaited(Handle handle) {
  const Event *event = get<HipEvent>(handle)->latest.get();
  Stream::advanceAll();
  if (event)
    noteFinished(event->implies);
  return event;
}

float millisecondsBetween(Handle first, Handle second) {
  const Event *start = awaited(first), *stop = awaited(second);
  if (!start || !stop)
    throw Refusal(Status::InvalidHandle, "an event has not been recorded");
  return static_cast<float>(static_cast<double>(int64_t(stop->end - start->end)) * 1e-6);
}

void beginCapture(Handle stream) {
  if (isNullStream(stream) || streamOf(stream).capture)
    throw Refusal(Status::IllegalState,
                  "the null stream cannot capture, nor one that already does");
  streamOf(stream).capture = std::make_shared<Graph>();
}

Handle endCapture(Handle stream) {
  if (!streamOf(stream).capture)
    throw Refusal(Status::IllegalState, "the stream is not capturing");
  return add(std::exchange(streamOf(stream).capture, nullptr));
}

Handle instantiate(Handle graph) { return add(std::make_shared<Graph>(*get<Graph>(graph))); }

void launchGraph(Handle graph, Handle stream) {
  for (const Command &command : get<Graph>(graph)->commands)
    submit(stream, command);
}

} // namespace

void submit(Handle handle, Command command) {
  HipStream &stream = streamOf(handle);
  command.waitsForAll = true;
  if (stream.capture)
    return stream.capture->commands.push_back(std::move(command));
  if (isNullStream(handle))
    synchronize(handle);
  stream.stream.submit(std::move(command));
  if (isNullStream(handle))
    stream.wait();
}

void finish(Handle stream) {
  if (!streamOf(stream).capture)
    synchronize(stream);
}

void finishAll() {
  for (const auto &[address, stream] : objects<HipStream>())
    stream->wait();
}

// clang-format off
HIP_CALL(hipStreamCreate, (Handle *stream), out(stream) = newStream(0))
HIP_CALL(hipStreamCreateWithFlags, (Handle *stream, unsigned flags), out(stream) = newStream(flags))
HIP_CALL(hipStreamDestroy, (Handle stream), finish(stream); destroy<HipStream>(stream))
HIP_CALL(hipStreamSynchronize, (Handle stream), synchronize(stream))
HIP_CALL(hipStreamQuery, (Handle stream), synchronize(stream))
HIP_CALL(hipStreamWaitEvent, (Handle stream, Handle event, unsigned), waitInStream(stream, event))

HIP_CALL(hipEventCreate, (Handle *event), out(event) = add(std::make_shared<HipEvent>()))
HIP_CALL(hipEventCreateWithFlags, (Handle *event, unsigned), out(event) = add(std::make_shared<HipEvent>()))
HIP_CALL(hipEventDestroy, (Handle event), destroy<HipEvent>(event))
HIP_CALL(hipEventRecord, (Handle event, Handle stream), record(event, stream))
HIP_CALL(hipEventSynchronize, (Handle event), awaited(event))
HIP_CALL(hipEventQuery, (Handle event), awaited(event))
HIP_CALL(hipEventElapsedTime, (float *ms, Handle start, Handle stop), out(ms) = millisecondsBetween(start, stop))

HIP_CALL(hipStreamBeginCapture, (Handle stream, int), beginCapture(stream))
HIP_CALL(hipStreamEndCapture, (Handle stream, Handle *graph), out(graph) = endCapture(stream))
HIP_CALL(hipGraphInstantiate, (Handle *ready, Handle graph, Handle *, char *, size_t), out(ready) = instantiate(graph))
HIP_CALL(hipGraphInstantiateWithFlags, (Handle *ready, Handle graph, uint64_t), out(ready) = instantiate(graph))
HIP_CALL(hipGraphUpload, (Handle ready, Handle), get<Graph>(ready))
HIP_CALL(hipGraphLaunch, (Handle ready, Handle stream), launchGraph(ready, stream))
HIP_CALL(hipGraphDestroy, (Handle graph), destroy<Graph>(graph))
HIP_CALL(hipGraphExecDestroy, (Handle ready), destroy<Graph>(ready))
// clang-format on

} // namespace lh::sim::amd
