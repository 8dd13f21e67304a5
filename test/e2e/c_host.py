"""lh.h through ctypes. As a program, it launches a product on a GPU's memory and queue that are its own.

Usage: c_host.py cuda|xe|amd BUNDLE, for f16 a[m,64] b[64,45] with a dynamic m. It ends with 0 if the results are right.
"""

import ctypes as c
import os
import sys
import threading

import numpy as np

from harness import BUILD
from kernel_hosts import FOREVER, LevelZero, address_of

OK, DEVICE_FAILED, BAD_ARGUMENT, MISSING, BAD_BUNDLE = range(5)
DTYPES = {"float64": 0, "float32": 1, "float16": 2, "int32": 7}


class Tensor(c.Structure):
    _fields_ = [("data", c.c_void_p), ("dtype", c.c_int), ("rank", c.c_int32), ("shape", c.c_int64 * 12)]


class Options(c.Structure):
    _fields_ = [
        ("point", c.c_char_p),
        ("device", c.c_char_p),
        ("context", c.c_void_p),
        ("handle", c.c_void_p),
        ("host_memory", c.c_int32),
    ]


class Declaration(c.Structure):
    _fields_ = [("name", c.c_char_p), ("tensor", Tensor), ("constant", c.c_int32)]


class Refused(Exception):
    def __init__(self, status):
        super().__init__(lh.lh_last_error().decode())
        self.status = status


lh = c.CDLL(str(BUILD / "lib/liblh_runtime.so"))
lh.lh_last_error.restype = c.c_char_p


def check(status):
    if status != OK:
        raise Refused(status)


def tensor(array, address=None):
    return Tensor(address or array.ctypes.data, DTYPES[array.dtype.name], array.ndim, array.shape)


def listed(tensors):
    return (Tensor * len(tensors))(*(tensor(each) if isinstance(each, np.ndarray) else each for each in tensors))


def open_kernel(folder, **options):
    kernel = c.c_void_p()
    check(lh.lh_open(str(folder).encode(), c.byref(Options(**options)), c.byref(kernel)))
    return kernel


def bind(kernel, constants, queue=None):
    bound = c.c_void_p()
    check(lh.lh_bind_constants(kernel, listed(constants), queue, c.byref(bound)))
    return bound


def workspace_bytes(kernel, inputs):
    size = c.c_size_t()
    check(lh.lh_infer(kernel, listed(inputs), None, c.byref(size)))
    return size.value


def launch(kernel, inputs, outputs, workspace=None, queue=None):
    """`workspace` is an address and a size; by default as much of the host's memory as is needed."""
    if workspace is None:
        memory = np.empty(workspace_bytes(kernel, inputs) + 64, np.int8)
        workspace = (-memory.ctypes.data // 64 * -64, memory.size - 64)
    check(
        lh.lh_launch(kernel, listed(inputs), listed(outputs), c.c_void_p(workspace[0]), c.c_size_t(workspace[1]), queue)
    )


class Cuda:
    def __init__(self):
        self.driver = c.CDLL(os.environ["LH_CUDA_DRIVER"])
        self.options, self.queue = {}, None

    def put(self, array):
        address = c.c_uint64()
        self.driver.cuMemAlloc_v2(c.byref(address), c.c_size_t(array.nbytes))
        self.driver.cuMemcpyHtoD_v2(address, address_of(array), c.c_size_t(array.nbytes))
        return address.value

    def get(self, address, array):
        self.driver.cuMemcpyDtoH_v2(address_of(array), c.c_uint64(address), c.c_size_t(array.nbytes))


class Amd:
    def __init__(self):
        self.hip = c.CDLL("libamdhip64.so")
        self.options, self.queue = {}, c.c_void_p()
        self.hip.hipStreamCreate(c.byref(self.queue))

    def put(self, array):
        address = c.c_void_p()
        self.hip.hipMalloc(c.byref(address), c.c_size_t(array.nbytes))
        self.hip.hipMemcpyHtoD(address, address_of(array), c.c_size_t(array.nbytes))
        return address.value

    def get(self, address, array):
        self.hip.hipStreamSynchronize(self.queue)
        self.hip.hipMemcpyDtoH(address_of(array), c.c_void_p(address), c.c_size_t(array.nbytes))


class Xe:
    def __init__(self):
        self.ze = LevelZero()
        self.options = {"context": self.ze.context, "handle": self.ze.device}
        self.queue = self.ze.immediate_list()

    def copy(self, to, source, size):
        done = self.ze.event(0)
        self.ze.copy(self.queue, to, source, size, signal=done)
        self.ze.zeEventHostSynchronize(done, FOREVER)
        self.ze.zeEventDestroy(done)

    def put(self, array):
        address = self.ze.on_device(array.nbytes)
        self.copy(address, address_of(array), array.nbytes)
        return address.value

    def get(self, address, array):
        self.copy(address_of(array), c.c_void_p(address), array.nbytes)


def main(target, folder):
    gpu = {"cuda": Cuda, "xe": Xe, "amd": Amd}[target]()
    random = np.random.default_rng(1)
    b = random.integers(-3, 4, (64, 45)).astype(np.float16)
    weights = tensor(b, gpu.put(b))
    kernel = open_kernel(folder, **gpu.options)
    bound = bind(kernel, [weights], gpu.queue)
    for rows, which, constants in ((3, kernel, [weights]), (70, bound, [])):
        a = random.integers(-3, 4, (rows, 64)).astype(np.float16)
        out = np.full((rows, 45), np.nan, np.float32)
        inputs, result = [tensor(a, gpu.put(a)), *constants], tensor(out, gpu.put(out))
        size = workspace_bytes(which, inputs)
        workspace = (gpu.put(np.zeros(size + 1, np.int8)), size)
        # A thread that has never seen the driver may launch too.
        thread = threading.Thread(target=launch, args=(which, inputs, [result], workspace, gpu.queue))
        thread.start()
        thread.join()
        gpu.get(result.data, out)
        np.testing.assert_array_equal(out, a.astype(np.float32) @ b.astype(np.float32))
    try:
        launch(bound, inputs, [tensor(out, result.data + 4)], workspace, gpu.queue)
    except Refused as refusal:
        print(refusal)
    lh.lh_close(kernel)
    lh.lh_close(bound)


if __name__ == "__main__":
    main(*sys.argv[1:])
