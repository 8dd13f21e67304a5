"""Sweeps under stress: no finished point is lost or doubled, and the counts add up."""

import contextlib
import os
import pty
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

from harness import LH, LhTest, statuses

SWEEP = {"workload": {"sizes": [48, 64, 64]},
         "params": {"sg_tile": [16, 32], "k_tile": 32, "split_k": 1},
         "sweep": {"grid": {"wg_tile": [[16, 32], [32, 64], [48, 64], [40, 64]],
                            "prefetch": {"from": 0, "to": 2}, "wg_order": [1, 2, 3]},
                   "where": ["wg_order < 3"]}}
LEGAL = 18


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().split(") ")[1][0] != "Z"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)
    return found


def cached(results):
    return sum(point["cached"] for point in results["points"])


class SweepTest(LhTest):
    def setUp(self):
        super().setUp()
        self.write("c.yaml", SWEEP)


class Journal(SweepTest):
    def journal(self):
        file, = (self.folder / "cache/lh/journal").iterdir()
        return file

    def test_resume_fresh_and_cache_dir(self):
        first = self.run_lh("c.yaml")
        self.assertEqual([first["counts"][key] for key in ("total", "ok", "filtered", "illegal")],
                         [36, LEGAL, 9, 9])
        again = self.run_lh("c.yaml")
        self.assertEqual(again["points"], [{**point, "cached": True} for point in first["points"]])
        self.assertEqual(cached(self.run_lh("c.yaml", "--fresh")), 0)
        self.assertEqual(cached(self.run_lh("c.yaml", "--cache-dir", "other")), 0)

    def test_nothing_stale(self):
        self.write("s.yaml", "extends: xegpu")
        flags = ["--sizes", 8, 16, 32, "--set", "schedule=s.yaml"]
        self.use_card()
        self.run_lh(*flags)
        self.assertEqual(cached(self.run_lh(*flags)), 1)
        for change in (lambda: self.use_card(driver_version=7),
                       lambda: self.use_card(devices=[{"name": "other"}]),
                       lambda: self.write("s.yaml", "extends: xegpu\nstages: [{name: prefetch}]"),
                       lambda: self.write("s.yaml", "extends: xegpu\nparams: {wg_order: 9}"),
                       lambda: flags.extend(["--set", "measure.cache=warm"]),
                       self.use_ocloc):
            change()
            self.assertEqual(cached(self.run_lh(*flags)), 0)

    def test_sigkill_at_random_moments(self):
        draw, printed = random.Random(1), set()
        for _ in range(8):
            process = self.start("run", "c.yaml", "-o", "r.json")
            time.sleep(draw.uniform(0.05, 0.9))
            workers = children(process.pid)
            process.kill()
            printed |= set(process.communicate()[0].replace(" (cached)", "").splitlines())
            wait_for(lambda workers=workers: not any(map(is_running, workers)))
        results = self.run_lh("c.yaml")
        self.assertEqual(statuses(results), ["ok"] * LEGAL)
        lines = set(self.last.stdout.splitlines())
        self.assertEqual({line + " (cached)" for line in printed} - lines, set())

    def test_ctrl_c_writes_what_is_there(self):
        process = self.start("run", "c.yaml", "-o", "r.json", "--jobs", 1)
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), 130)
        partial = self.results("r.json")
        self.assertTrue(partial["interrupted"] and 0 < partial["counts"]["skipped"] < LEGAL)
        self.assertEqual(cached(self.run_lh("c.yaml")), partial["counts"]["ok"])

    def test_torn_record(self):
        self.run_lh("c.yaml")
        os.truncate(self.journal(), self.journal().stat().st_size - 100)
        self.assertEqual(cached(self.run_lh("c.yaml")), LEGAL - 1)
        self.assertEqual(cached(self.run_lh("c.yaml")), LEGAL)

    def test_full_disk(self):
        def fill_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

        self.write("r.json", "earlier results")
        done = self.call("run", "c.yaml", "-o", "r.json", code=2, preexec_fn=fill_disk)
        self.assertRegex(done.stderr, "(?s)cannot write the journal.*cannot write the file")
        self.assertEqual((self.folder / "r.json").read_text(), "earlier results")
        rescued = self.results(self.write("rescued.json", done.stdout.splitlines()[-1]))
        self.assertEqual(statuses(rescued), ["ok"] * LEGAL)
        self.assertEqual(self.journal().read_text().count("\n"), cached(self.run_lh("c.yaml")))
        self.call("run", "c.yaml", "-o", "/dev/full", code=2)

    def test_two_sweeps_at_once(self):
        self.use_card()
        for process in [self.start("run", "c.yaml", "-o", name) for name in ("1.json", "2.json")]:
            self.assertEqual(process.wait(), 0)
        for name in ("1.json", "2.json"):
            self.assertEqual(statuses(self.results(name)), ["ok"] * LEGAL)
        self.assertEqual(cached(self.run_lh("c.yaml")), LEGAL)


class Workers(SweepTest):
    def with_a_compiler_signalled(self, number):
        process = self.start("run", "c.yaml", "-o", "r.json", "--device", "sim", "--set", "measure.timeout_s=4")

        def stop_one():
            # The first child holds the device. A compiler that has already answered will not do.
            for pid in children(process.pid)[1:]:
                with contextlib.suppress(OSError):
                    if int(Path(f"/proc/{pid}/stat").read_text().split(") ")[1].split()[11]) <= 1:
                        os.kill(int(pid), number)
                        return True

        wait_for(stop_one)
        self.assertEqual(process.wait(), 1)
        point, = (p for p in self.results("r.json")["points"] if p["status"] != "ok")
        self.assertIn("params.prefetch=", point["reproduce"])
        return point["status"]

    def test_killed(self):
        self.assertEqual(self.with_a_compiler_signalled(signal.SIGKILL), "crashed")

    def test_hung(self):
        self.assertEqual(self.with_a_compiler_signalled(signal.SIGSTOP), "timeout")

    def test_a_hung_worker_does_not_outlive_lh(self):
        self.use_card(fail={"call": "zeKernelCreate", "how": "hangs", "once": "hanging"})
        process = self.start("run", "c.yaml")
        wait_for((self.folder / "hanging").exists)
        worker, = children(process.pid)
        process.kill()
        wait_for(lambda: not is_running(worker))

    def test_progress_bar_only_on_a_terminal(self):
        self.use_card()
        ours, theirs = pty.openpty()
        process = subprocess.Popen([LH, "run", "c.yaml"], cwd=self.folder, stdout=subprocess.DEVNULL,
                                   stderr=theirs, env={**self.env, "TERM": "xterm"})
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                screen += chunk
        self.assertEqual(process.wait(), 0)
        self.assertRegex(screen.decode(), r"\[#+\.+\] 9/18 points, best .* GFLOPS, about .* left")
        self.run_lh("c.yaml")
        self.assertNotIn("\x1b", self.last.stderr)


class Shards(SweepTest):
    def test_merged_shards_equal_one_run(self):
        for search in ("exhaustive", "{strategy: random, budget: 7, seed: 3}", "{strategy: model, budget: 5}"):
            flags = ["c.yaml", "--set", "sweep.search=" + search]
            whole = self.run_lh(*flags)
            files = [f"{index}.json" for index in range(4)]
            sizes = [self.run_lh(*flags, "--shard", f"{index}/4", output=file)["counts"]["ok"]
                     for index, file in enumerate(files)]
            self.assertLessEqual(max(sizes) - min(sizes), 1)
            self.call("merge", *files, files[0], "-o", "all.json")
            merged = self.results("all.json")
            self.assertEqual(merged["counts"], whole["counts"])
            self.assertEqual({p["id"] for p in merged["points"]}, {p["id"] for p in whole["points"]})

        done = self.call("merge", "0.json", "2.json", "-o", "some.json", code=1)
        self.assertIn("missing shards: 1/4, 3/4", done.stderr)
        self.run_lh("c.yaml", "--shard", "1/4", output="other.json")
        self.assertIn("another config", self.call("merge", "0.json", "other.json", "-o", "x", code=2).stderr)


class Winners(SweepTest):
    def test_the_final_overrules_a_lucky_time(self):
        self.use_card(ms_per_thread=0.1)
        results = self.run_lh("c.yaml", "--set", "params.wg_order=1", "--set", "params.prefetch=0")
        fastest, second, slowest = results["points"]
        winner, = results["winners"]
        self.assertEqual([winner["id"]] + [other["id"] for other in winner["runners_up"]],
                         [fastest["id"], second["id"], slowest["id"]])
        slowest["time_ms"] = 0.1
        self.write("lucky.json", results)
        self.assertEqual(self.run_lh("c.yaml", "--finalists", "lucky.json")["winners"], [winner])

    def test_exported_winners_run_the_same_kernels(self):
        self.use_card(ms_per_thread=0.1)
        self.write("s.yaml", "extends: xegpu")
        results = self.run_lh("c.yaml", "--set", "sweep.grid.workload.m=[16, 48]", "--set", "schedule=s.yaml",
                              "--set", "cases=[{name: 'a: #b', workload: {post_ops: [{scale: 0.5}]}}]")
        self.call("export", "--best", "results.json", "-o", "elsewhere/best.yaml")
        won = [p for p in results["points"] if p["id"] in [w["id"] for w in results["winners"]]]
        pinned = self.run_lh("elsewhere/best.yaml")["points"]
        self.assertEqual(len(pinned), 2)
        self.assertEqual([(p["workload"], p["kernel"]) for p in pinned],
                         [(p["workload"], p["kernel"]) for p in won])
