#pragma once

#include "bundle/Bundle.h"

namespace lh {

/// Follows what a host function allocates and copies, and finds buffers on which its launches do
/// the same with no copy at all. It makes up an address for each allocation. What cannot be done
/// without a copy throws std::invalid_argument.
class HostBuffers {
public:
  using Address = uint64_t;

  Address allocate(int64_t bytes);
  Address addInput(const TensorSpec &input, bool mayBeWritten);
  Address addConstant(const std::string &bytes);
  /// The host has rounded an address up, within an allocation that it made larger for that.
  void noteAlignment(Address address, int64_t alignment);

  void copy(Address to, Address from, int64_t bytes);
  void fill(Address to, const std::string &element, int64_t count);

  bool owns(Address address) const;
  /// For a launch's argument. `finish` gives it its true name.
  std::string use(Address address);
  /// Gives the launches their buffers. `results` has the place of each output.
  void finish(bundle::Program &program, const std::vector<TensorSpec> &outputs,
              const std::vector<Address> &results);

private:
  /// One buffer of the bundle, if a launch takes it.
  struct Storage {
    int64_t bytes;
    /// The input or constant that it starts as.
    std::string source;
    /// Whether launches may go on from there. Any other copy of the source is only for reading.
    bool isWritable = false, isLaunched = false;
  };
  struct Allocation {
    size_t storage;
    /// A launch has had the storage through another allocation.
    bool isStale = false;
  };

  Allocation &startingAt(Address address);
  size_t storageAt(Address address);
  size_t add(Storage storage);
  std::string nameConstant(const std::string &bytes);

  std::vector<Allocation> allocations;
  std::vector<Storage> storages;
  std::vector<TensorSpec> inputs;
  std::map<std::string, std::string> constants;
};

} // namespace lh
