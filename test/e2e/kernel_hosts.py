"""Two small hosts that run the same launches, through Level Zero or through OpenCL.

Usage: kernel_hosts.py level-zero|opencl JOB. The job is a pickled dict with `module` (bytes), `flags`,
`constants` and `launches`; it is written back with the buffers as the kernels left them. A launch is
(kernel, groups, group size, arguments). An argument is an array for a buffer, bytes for a value, or
an int for that much local memory.
"""

import ctypes as c
import os
import pickle
import sys
from pathlib import Path

import numpy as np

FOREVER = c.c_uint64(2**64 - 1)


def struct(*fields):
    """A C structure of these values."""
    kinds = [(f"f{i}", type(field)) for i, field in enumerate(fields)]
    return type("Struct", (c.Structure,), {"_fields_": kinds})(*fields)


def descriptor(kind, *fields):
    fields = [c.c_uint32(field) if isinstance(field, int) else field for field in fields]
    return c.byref(struct(c.c_uint32(kind), c.c_void_p(), *fields))


def three(sizes):
    return [*np.atleast_1d(sizes).tolist(), 1, 1][:3]


def address_of(array):
    return c.c_void_p(array.ctypes.data)


class LevelZero:
    """Its attributes are the loader's functions; they end the process on an error."""

    def __init__(self):
        self.loader = c.CDLL("libze_loader.so.1")
        self.zeInit(0)
        self.driver = self.make("zeDriverGet", c.byref(c.c_uint32(1)))
        self.device = self.make("zeDeviceGet", self.driver, c.byref(c.c_uint32(1)))
        self.context = self.make("zeContextCreate", self.driver, descriptor(0xD, 0))
        self.pool = self.make("zeEventPoolCreate", self.context, descriptor(0x10, 1, 8), 0, None)

    def __getattr__(self, name):
        def call(*arguments):
            if result := getattr(self.loader, name)(*arguments):
                sys.exit(f"{name} failed with {result:#x}")
        return call

    def make(self, name, *arguments):
        handle = c.c_void_p()
        getattr(self, name)(*arguments, c.byref(handle))
        return handle

    def event(self, index):
        return self.make("zeEventCreate", self.pool, descriptor(0x11, index, 0, 0))

    def immediate_list(self, ordinal=0, synchronous=False):
        return self.make("zeCommandListCreateImmediate", self.context, self.device,
                         descriptor(0xE, ordinal, 0, 0, 1 if synchronous else 2, 0))

    def on_device(self, size):
        return self.make("zeMemAllocDevice", self.context, descriptor(0x15, 0, 0), c.c_size_t(size),
                         c.c_size_t(64), self.device)

    def shared(self, size):
        """The pointer, and the memory as ints."""
        pointer = self.make("zeMemAllocShared", self.context, descriptor(0x15, 0, 0), descriptor(0x16, 0),
                            c.c_size_t(size), c.c_size_t(64), self.device)
        return pointer, np.ctypeslib.as_array(c.cast(pointer, c.POINTER(c.c_int32)), [size // 4])

    def copy(self, commands, to, source, size, signal=None, wait=None):
        self.zeCommandListAppendMemoryCopy(commands, to, source, c.c_size_t(size), signal,
                                           int(wait is not None), wait and c.byref(wait))

    def module(self, binary, flags="", constants=()):
        constants = dict(constants)
        ids = (c.c_uint32 * len(constants))(*constants)
        values = (c.c_char_p * len(constants))(*constants.values())
        given = struct(c.c_uint32(len(constants)), c.cast(ids, c.c_void_p), c.cast(values, c.c_void_p))
        module, log, text = c.c_void_p(), c.c_void_p(), c.create_string_buffer(4096)
        failed = self.loader.zeModuleCreate(
            self.context, self.device,
            descriptor(0x1B, int(binary.startswith(b"\x7fELF")), c.c_size_t(len(binary)), c.c_char_p(binary),
                       c.c_char_p(flags.encode()), c.pointer(given)), c.byref(module), c.byref(log))
        if failed:
            self.zeModuleBuildLogGetString(log, c.byref(c.c_size_t(len(text))), text)
            sys.exit(f"the build log: {text.value.decode()}")
        return module

    def launch(self, commands, module, name, groups, size, arguments, signal=None, wait=None):
        kernel = self.make("zeKernelCreate", module, descriptor(0x1D, 0, c.c_char_p(name.encode())))
        for index, argument in enumerate(arguments):
            value = None if isinstance(argument, int) else bytes(argument)
            self.zeKernelSetArgumentValue(kernel, index, c.c_size_t(len(value) if value else argument), value)
        self.zeKernelSetGroupSize(kernel, *three(size))
        self.zeCommandListAppendLaunchKernel(commands, kernel, (c.c_uint32 * 3)(*three(groups)), signal,
                                             int(wait is not None), wait and c.byref(wait))


def run_on_level_zero(job):
    ze = LevelZero()
    module = ze.module(job["module"], job["flags"], job["constants"])
    commands = ze.immediate_list(synchronous=True)
    for name, groups, size, arguments in job["launches"]:
        given = [ze.on_device(each.nbytes) if isinstance(each, np.ndarray) else each for each in arguments]
        buffers = [pair for pair in zip(arguments, given) if isinstance(pair[0], np.ndarray)]
        for array, pointer in buffers:
            ze.copy(commands, pointer, address_of(array), array.nbytes)
        ze.launch(commands, module, name, groups, size, given)
        for array, pointer in buffers:
            ze.copy(commands, address_of(array), pointer, array.nbytes)
            ze.zeMemFree(ze.context, pointer)


def run_on_opencl(job):
    """The module is OpenCL C here, so that no step is shared with the other host."""
    library = c.CDLL(os.environ["LH_OPENCL"])

    def make(name, *arguments):
        function = getattr(library, name)
        function.restype = c.c_void_p
        return c.c_void_p(function(*arguments, None) or sys.exit(f"{name} failed"))

    platform, device = c.c_void_p(), c.c_void_p()
    library.clGetPlatformIDs(1, c.byref(platform), None)
    library.clGetDeviceIDs(platform, c.c_uint64(2), 1, c.byref(device), None)
    context = make("clCreateContext", None, 1, c.byref(device), None, None)
    queue = make("clCreateCommandQueueWithProperties", context, device, None)
    program = make("clCreateProgramWithSource", context, 1, c.byref(c.c_char_p(job["module"])), None)
    if library.clBuildProgram(program, 1, c.byref(device), job["flags"].encode(), None, None):
        log = c.create_string_buffer(1 << 16)
        library.clGetProgramBuildInfo(program, device, 0x1183, c.c_size_t(len(log)), log, None)
        sys.exit(log.value.decode())
    for name, groups, size, arguments in job["launches"]:
        kernel, buffers = make("clCreateKernel", program, name.encode()), []
        for index, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                copied = c.c_uint64(1 << 5)
                memory = make("clCreateBuffer", context, copied, c.c_size_t(argument.nbytes), address_of(argument))
                buffers.append((argument, memory))
                argument = memory
            value = None if isinstance(argument, int) else bytes(argument)
            assert library.clSetKernelArg(kernel, index, c.c_size_t(len(value) if value else argument), value) == 0
        whole = [count * each for count, each in zip(three(groups), three(size))]
        assert library.clEnqueueNDRangeKernel(queue, kernel, 3, None, (c.c_size_t * 3)(*whole),
                                              (c.c_size_t * 3)(*three(size)), 0, None, None) == 0, name
        for array, memory in buffers:
            assert library.clEnqueueReadBuffer(queue, memory, 1, c.c_size_t(0), c.c_size_t(array.nbytes),
                                               address_of(array), 0, None, None) == 0


if __name__ == "__main__":
    file = Path(sys.argv[2])
    job = pickle.loads(file.read_bytes())
    {"level-zero": run_on_level_zero, "opencl": run_on_opencl}[sys.argv[1]](job)
    file.write_bytes(pickle.dumps(job))
