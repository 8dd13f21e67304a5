"""What the tests of whole programs share."""

import numpy as np

from harness import LhTest

SCHEDULES = ("cpu", "xegpu", "cuda")


class ProgramTest(LhTest):
    def setUp(self):
        super().setUp()
        self.use_cuda_card()

    def run_workload(self, workload, schedule, given=None, **config):
        """Returns the tensors of the checked run, and keeps its record as `self.point`."""
        flags = ["--save-tensors", self.folder / "saved"]
        for old in self.folder.glob("saved/*"):
            old.unlink()
        if given is not None:
            (self.folder / "given").mkdir(exist_ok=True)
            for name, values in given.items():
                np.save(self.folder / f"given/{name}.npy", values)
            flags += ["--load-tensors", "given"]
        self.point = self.run_all_ok({"schedule": schedule, "workload": workload, **config}, 1, *flags)["points"][0]
        return {path.stem: np.load(path) for path in self.folder.glob("saved/*")}

    def run_text(self, text, schedule, given=None, **sizes):
        return self.run_workload({"mlir": self.write("f.mlir", text), **sizes}, schedule, given)

    def kinds(self):
        return [kernel["kind"] for kernel in self.point["kernels"]]

    def assert_close(self, found, wanted, share):
        self.assertEqual(found.shape, wanted.shape)
        self.assertLessEqual(np.linalg.norm((found.astype(float) - wanted).ravel()),
                             share * np.linalg.norm(wanted.astype(float).ravel()))
