"""Runs the built programs as a user would, each test in a folder of its own."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LH_BUILD", SOURCE / "build"))
LH, LH_EXEC = BUILD / "bin/lh", BUILD / "bin/lh-exec"
TEST_CARD = BUILD / "lib/lh/libze_test_card.so"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TOOLS = CACHE / "lh/tools"
OCLOC = TOOLS / "ocloc/bin/ocloc"
EXTENDED = os.environ.get("LH_EXTENDED") == "1"

extended = unittest.skipUnless(EXTENDED, "needs ./dev test --extended")
# For a test of something else than the time.
QUICK = {"cache": "warm", "min_samples": 3, "max_time_s": 0.002}


class LhTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="lh-test-"))
        self.addCleanup(shutil.rmtree, self.folder)
        # No card, journal or offline compiler of this machine's may change the outcome.
        self.env = {
            **os.environ,
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "LH_SYSTEM_ROOT": str(self.folder / "root"),
            "LH_OCLOC": "/nonexistent",
            "LH_HIP_RUNTIME": "/nonexistent",
            "ZE_ENABLE_ALT_DRIVERS": "/nonexistent",
            "ZE_ENABLE_VALIDATION_LAYER": "1",
            "ZE_ENABLE_PARAMETER_VALIDATION": "1",
        }
        if not EXTENDED:
            self.env.setdefault("LH_CHECK_RUNS", "1")  # further runs take seconds on the cards that tests put in

    def use_card(self, **settings):
        """Puts in a driver that poses as a card; test/xesim/TestCard.cpp lists the settings."""
        self.env["ZE_ENABLE_ALT_DRIVERS"] = str(TEST_CARD)
        self.env["LH_TEST_CARD"] = json.dumps(settings)

    def use_cuda_card(self):
        """Puts in a driver that poses as a Hopper card, and interprets the PTX."""
        self.env["LH_CUDA_DRIVER"] = str(BUILD / "lib/lh/libcuda_test_card.so")

    def use_ocloc(self):
        self.env["LH_OCLOC"] = str(OCLOC)

    def write(self, name, contents):
        """Anything but text is written as JSON, which is YAML too."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(contents if isinstance(contents, str) else json.dumps(contents))
        return name

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def start(self, *arguments, program=LH, **options):
        process = subprocess.Popen(
            [str(word) for word in (program, *arguments)], cwd=self.folder, env=self.env,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def call(self, *arguments, code=0, program=LH, **options):
        done = subprocess.run(
            [str(word) for word in (program, *arguments)], cwd=self.folder, env=self.env,
            capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, code, f"{arguments}\n{done.stderr[-6000:]}")
        return done

    def run_lh(self, *arguments, code=0, output="results.json"):
        self.last = self.call("run", *arguments, "-o", output, code=code)
        return self.results(output)

    def run_all_ok(self, config, count, *flags):
        """`config` is a name, or its contents."""
        name = config if isinstance(config, str) else self.write("all-ok.yaml", {"measure": QUICK, **config})
        errors = self.start("run", name, "-o", "results.json", *flags).communicate()[1]
        self.assertTrue((self.folder / "results.json").exists(), errors)
        results = self.results("results.json")
        (self.folder / "results.json").unlink()
        self.assertEqual([f"{p['case']} {p['workload']} {p['params']}: {p['status']}: {p['reason']}"
                          for p in results["points"] if p["status"] != "ok"], [])
        self.assertEqual(results["counts"]["ok"], count, results["illegal_by_rule"])
        return results

    def results(self, name):
        """Reads results, and checks what must hold of all."""
        results = self.read(name)
        counts = dict(results["counts"])
        self.assertEqual(counts.pop("total"), sum(counts.values()))
        self.assertEqual(counts["illegal"], sum(results["illegal_by_rule"].values()))
        ids = [point["id"] for point in results["points"]]
        self.assertEqual(len(ids), len(set(ids)))
        for status in ("ok", "compile_error", "wrong", "crashed", "timeout"):
            self.assertEqual(counts[status], statuses(results).count(status))
        return results


def statuses(results):
    return [point["status"] for point in results["points"]]
