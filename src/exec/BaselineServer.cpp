// The other side of `BaselineProcess`, for a vendor's library.

#include "exec/BaselineProcess.h"
#include "measure/Check.h"
#include "runtime/vendors/Vendor.h"

#include <unistd.h>

namespace lh {
namespace {

class BaselineServer {
public:
  explicit BaselineServer(std::string name) : name(std::move(name)) {}

  Json answer(const Json &request) {
    if (request.at("request") == "start") {
      vendor = vendors::open(name, request.at("target"), request.at("threads"),
                             request.value("uuid", ""));
      return {{"version", vendor->version()}};
    }
    if (request["request"] == "load" && vendor) {
      load(request);
      return Json::object();
    }
    if (request["request"] != "time" || !computation)
      throw std::invalid_argument("expected 'start', then 'load', then 'time'");
    call(request.at("warm_up"));
    computation->takeDeviceMs();
    WallClock host;
    call(request.at("calls"));
    double hostMs = host.lapMs();
    return {{"time_ms", computation->takeDeviceMs().value_or(hostMs)}};
  }

private:
  void call(size_t count) {
    for (size_t i = 0; i < count; ++i) {
      computation->call(nextCopy);
      nextCopy = nextCopy + 1 == copies ? 0 : nextCopy + 1;
    }
    computation->wait();
  }

  void load(const Json &request) {
    Workload workload = workloadFromJson(request.at("workload"));
    computation.reset();
    copies = request.at("copies");
    nextCopy = 0;
    computation = vendor->prepare(workload, copies);
    std::vector<TensorSpec> inputs = workload.inputs();
    TensorSpec result = workload.outputs().front();
    std::vector<std::byte> output(result.bytes(), poisonFor(result.type));
    computation->upload(inputs.size(), output);
    for (size_t i = 0; i < inputs.size(); ++i) {
      std::string bytes =
          readFile(request.at("inputs").at(inputs[i].name).get<std::string>(), inputs[i].bytes());
      computation->upload(workload.matmul && inputs[i].name == "c" ? inputs.size() : i,
                          std::as_bytes(std::span(bytes)));
    }
    if (const Json &path = member(request, "output"); path.is_string()) {
      call(1);
      computation->downloadOutput(output);
      writeFile(path.get<std::string>(),
                {reinterpret_cast<const char *>(output.data()), output.size()});
    }
  }

  std::string name;
  std::unique_ptr<vendors::Vendor> vendor;
  std::unique_ptr<vendors::Computation> computation;
  size_t copies = 1, nextCopy = 0;
};

} // namespace

int serveBaseline(const std::string &name) {
  Channel parent{Descriptor(dup(STDIN_FILENO))};
  parent.inLines = true;
  dup2(STDERR_FILENO, STDOUT_FILENO); // what a library prints is no answer
  BaselineServer server(name);
  while (std::optional<Json> request = parent.receive()) {
    try {
      parent.send(server.answer(*request));
    } catch (const std::exception &error) {
      parent.send({{"error", causeOf(error)}});
    }
  }
  return 0;
}

} // namespace lh
