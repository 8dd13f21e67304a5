"""compare, export and report, on results that a test card has timed."""

import copy
import csv
import json
import re

from harness import QUICK, LhTest
from test_sweeps import SWEEP

NASTY = "=1+1</script><script>document.title='owned'</script>"


class ResultsTest(LhTest):
    measured = None

    def setUp(self):
        super().setUp()
        if ResultsTest.measured is None:
            self.use_card(ms_per_thread=0.1)
            config = self.write("c.yaml", {**SWEEP, "cases": [{"name": NASTY}]})
            ResultsTest.measured = self.run_lh(config, "--set", "params.wg_order=1")
        self.write("a.json", self.measured)
        self.changed = copy.deepcopy(self.measured)


class Compare(ResultsTest):
    def compare(self, *flags, code):
        return self.call("compare", "a.json", self.write("b.json", self.changed), *flags, code=code)

    def test_verdicts_and_threshold(self):
        first, second, *_ = self.changed["points"]
        first["time_ms"] *= 1.04
        second["time_ms"] *= 0.8
        self.assertRegex(self.compare(code=0).stdout, r"\+4.0% +slower\n.*-20.0% +faster\n.*within noise")
        self.assertIn("slower (FAIL)", self.compare("--threshold", "3", code=1).stdout)
        first["timing"]["spread"] = 0.2
        self.compare("--threshold", "3%", code=0)

    def test_what_was_not_measured_does_not_pass(self):
        for change, verdict in (({"cached": True}, "replayed from the journal"),
                                ({"time_ms": None}, "not timed in B"),
                                ({"suspect": "too fast"}, "suspect time"),
                                ({"id": "other"}, "missing in B"),
                                ({"status": "wrong", "time_ms": None}, "stopped working: wrong")):
            self.changed["points"][0] = {**self.measured["points"][0], **change}
            self.assertIn(verdict, self.compare(code=1).stdout)

    def test_nothing_matches(self):
        self.write("a.json", {**self.measured, "points": [], "winners": []})
        self.assertIn("nothing matches", self.compare(code=1).stdout)

    def test_simulated_results_never_pass(self):
        self.changed = self.run_lh("--sizes", 8, 16, 32, "--device", "sim", output="a.json")
        self.compare(code=1)
        self.compare("--best", code=1)

    def test_best_and_warnings(self):
        self.changed["points"][-1]["time_ms"] *= 2
        self.changed["device"]["driver"] = "9.9"
        self.assertIn("the devices differ: driver", self.compare("--best", code=0).stderr)
        self.changed["winners"][0]["time_ms"] *= 1.1
        self.compare("--best", code=1)


class Tables(ResultsTest):
    def test_csv(self):
        rows = list(csv.DictReader(self.call("export", "--csv", "a.json").stdout.splitlines()))
        self.assertEqual([float(row["time_ms"]) for row in rows], [p["time_ms"] for p in self.measured["points"]])
        self.assertEqual([rows[0]["case"], rows[0]["wg_tile"]], ["'" + NASTY, "16x32"])

    def test_t4(self):
        self.changed["points"][1].update(status="compile_error", time_ms=None)
        t4 = json.loads(self.call("export", "--t4", self.write("b.json", self.changed)).stdout)
        good, bad, *_ = t4["results"]
        self.assertEqual((good["invalidity"], good["correctness"], bad["invalidity"]), ("correct", 1, "compile"))
        self.assertEqual(good["measurements"][0],
                         {"name": "time", "value": self.measured["points"][0]["time_ms"], "unit": "ms"})

    def test_an_input_is_not_overwritten(self):
        self.call("export", "--csv", "a.json", "-o", "a.json", code=2)


class Report(ResultsTest):
    def render(self, *files, script=""):
        """The page after its own script, and then the test's, have run."""
        self.call("report", *files, "-o", "page.html")
        page = (self.folder / "page.html").read_text()
        self.assertNotRegex(page, r"\b(src|href)=")
        self.write("page.html", page.replace("</body>", f"<script>{script}</script></body>"))
        dom = self.call("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                        f"--user-data-dir={self.folder}/browser", "--dump-dom",
                        (self.folder / "page.html").as_uri(), program="chromium", timeout=120).stdout
        self.assertIn("<title>lh report</title>", dom)
        return dom[dom.index("<body>"):dom.index('<script id="data"')]

    def test_table_sorts_and_heat_map_follows_its_menus(self):
        dom = self.render("a.json", script="""
            const time = [...document.querySelectorAll("#points th")].find(h => h.textContent == "time (ms)");
            time.click(); time.click();
            byId("across").value = "prefetch"; byId("down").value = "wg_tile";
            byId("down").dispatchEvent(new Event("change"));""")
        times = [float(x) for x in re.findall(r'<td class="number measured">([\d.]+)</td>', dom)[::2]]
        self.assertEqual(times, sorted((round(p["time_ms"], 2) for p in self.measured["points"]), reverse=True))
        self.assertIn("<th>wg_tile ╲ prefetch</th><th>0</th><th>1</th><th>2</th>", dom)
        self.assertEqual(dom.count('<circle class="measured"'), 9)
        self.assertIn("&lt;/script&gt;", dom)

    def test_a_cpu_has_a_roof_and_the_heat_map_starts_with_the_swept_axes(self):
        self.write("cpu.yaml", {"schedule": "cpu", "workload": {"sizes": [16, 32, 64], "dtypes": "f32"},
                                "measure": QUICK, "params": {"threads": 1},
                                "sweep": {"grid": {"reg_tile": ["4x16", "6x16"], "k_tile": [8, 16]}}})
        self.run_lh("cpu.yaml", output="cpu.json")
        dom = self.render("cpu.json")
        self.assertIn("peak of 1 thread(s)", dom)
        self.assertIn("<th>k_tile ╲ reg_tile</th>", dom)

    def test_estimates_and_baselines(self):
        for point in self.changed["points"]:
            point["baselines"] = [{"name": "onednn", "time_ms": 2 * point["time_ms"], "speedup": 2}]
        plan = self.write("plan.json", self.call("plan", "xegpu_first_sweep", "--json").stdout)
        dom = self.render(plan, self.write("b.json", self.changed))
        self.assertEqual(dom.count('<circle class="estimate"'), 6)
        self.assertRegex(dom, r'<td class="estimate"[^>]*>≈ \d+')
        self.assertIn("2.00×", dom)
