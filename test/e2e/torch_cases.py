"""The back end of torch.compile. test_torch.py runs these in a Python that has PyTorch."""

import gc
import os
import subprocess
import unittest
import weakref
from pathlib import Path

import pandas
import torch
import torch.nn.functional as F
from torch import nn

import lh
import lh.torch


class Block(nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x, mask=None):
        q, k, v = (part.unflatten(-1, (2, -1)).transpose(1, 2) for part in self.qkv(self.norm(x)).chunk(3, -1))
        mixed = F.scaled_dot_product_attention(q, k, v, mask, is_causal=mask is None)
        return x + F.gelu(self.out(mixed.transpose(1, 2).flatten(2)))


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        torch.compiler.reset()
        lh.torch.reports.clear()
        self.enterContext(torch.no_grad())

    def assert_same(self, model, *calls, dynamic=None, tolerance=1e-4, **options):
        compiled = torch.compile(model, backend="lh", dynamic=dynamic, options=options)
        for inputs in calls:
            inputs = inputs if isinstance(inputs, tuple) else (inputs,)
            torch.testing.assert_close(compiled(*inputs), model(*inputs), rtol=tolerance, atol=tolerance)
        return compiled

    def parts(self, runner):
        return [part for report in lh.torch.reports for part in report.parts if part.runner == runner]

    def assert_all_in_one_graph_of_ours(self):
        self.assertEqual(len(lh.torch.reports), 1, lh.torch.explain())
        self.assertEqual([(part.runner, part.note) for part in lh.torch.reports[0].parts if part.note], [])


class Small(Case):
    def test_any_length_and_an_op_that_stays(self):
        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.norm, self.weight = nn.RMSNorm(16), nn.Parameter(torch.randn(16))

            def forward(self, x):
                return torch.fft.fft(self.norm(x).T * self.weight[:, None] / x.shape[0]).abs().relu()

        model = Model()
        compiled = self.assert_same(model, torch.randn(5, 16), torch.randn(70, 16), dynamic=True)
        self.assertEqual(
            [(part.runner, part.note) for part in lh.torch.reports[0].parts],
            [
                ("lh", ""),
                ("pytorch", "lh has no torch.complex64"),
                ("pytorch", "lh has no torch.complex64"),
                ("lh", ""),
            ],
            lh.torch.explain(),
        )
        model.weight.mul_(2)
        x = torch.randn(9, 16)
        torch.testing.assert_close(compiled(x), model(x), rtol=1e-4, atol=1e-4)
        self.assertEqual(len(lh.torch.reports), 1)

    def test_ops_that_torch_mlir_alone_gets_wrong(self):
        def ops(x, image, pixels):
            extremes = torch.maximum(x, x.flip(0)), x.clamp(-1, 1), F.relu6(x), F.hardsigmoid(x)
            return F.gelu(x, approximate="tanh"), *extremes, F.adaptive_max_pool2d(image, 3), pixels.sum()

        inputs = torch.tensor([-3, -1.5, 0.5, 7, torch.nan]), torch.randn(1, 4, 9, 11)
        inputs += (torch.tensor([3, 200], dtype=torch.uint8),)
        found = torch.compile(ops, backend="lh")(*inputs)
        torch.testing.assert_close(found, ops(*inputs), rtol=1e-5, atol=1e-6, equal_nan=True)
        left = [part.ops[0] for part in self.parts("pytorch")]
        self.assertCountEqual(left, ["aten.adaptive_max_pool2d.default", "aten.sum.default"])

    def test_a_kernel_answers_in_kind(self):
        kernel = lh.compile("softmax", rows=3, columns=8)
        x = nn.Parameter(torch.randn(8, 3).bfloat16()).T
        torch.testing.assert_close(kernel(x), x.softmax(-1))


class Graphs(Case):
    def test_equal_layers_are_compiled_once_for_any_batch_and_length(self):
        model = nn.Sequential(Block(), Block(), Block())
        self.assert_same(model, torch.randn(2, 7, 32), torch.randn(3, 40, 32), torch.randn(5, 2, 32), dynamic=True)
        self.assert_all_in_one_graph_of_ours()
        self.assertEqual([part.module for part in self.parts("lh")], ["0", "1", "2"])
        self.assertEqual(len({part.bundle for part in self.parts("lh")}), 1)

    def test_a_mask_that_hides_whole_rows(self):
        mask = torch.rand(2, 1, 9, 9) > 0.5
        mask[0, 0, 3] = False
        self.assert_same(Block(), (torch.randn(2, 9, 32), mask))
        self.assert_all_in_one_graph_of_ours()

    def test_pytorchs_own_transformer_layers(self):
        x, padding = torch.randn(2, 5, 16), torch.arange(5) > torch.tensor([[2], [4]])
        later = torch.ones(5, 5).triu(1).bool()
        attention = nn.MultiheadAttention(16, 2, batch_first=True).eval()
        before = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, norm_first=True, activation="gelu").eval()
        after = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()

        def function(x):
            x = attention(x, x, x, need_weights=False)[0]
            x = after(before(x, src_key_padding_mask=padding), src_mask=later)
            return attention(x, x, x, key_padding_mask=padding)

        self.assert_same(function, x)
        self.assert_all_in_one_graph_of_ours()

    def test_a_modules_floats_are_fixed_and_an_arguments_are_not(self):
        class Scaled(nn.Module):
            def forward(self, x, offset):
                return x * self.factor + offset

        model, x = Scaled(), torch.randn(7)
        model.factor = 0.25
        compiled = self.assert_same(model, (x, 1.5), (x, 2.5), dynamic=True)
        self.assert_all_in_one_graph_of_ours()
        self.assertEqual(len(lh.load(self.parts("lh")[0].bundle).inputs), 2)
        model.factor = 4.0
        torch.testing.assert_close(compiled(x, 1.5), model(x, 1.5))

    def test_an_index_out_of_range(self):
        def function(table, rows, columns):
            return F.embedding(rows + 1, table)[:, columns] * 2

        table, rows, columns = torch.randn(9, 6), torch.tensor([-1, 7, 3]), torch.tensor([-6, 5])
        compiled = self.assert_same(function, (table, rows, columns), dynamic=True)
        for inputs in ((rows + 1, columns), (rows - 1, columns), (rows, columns - 1), (rows, columns + 1)):
            self.assertRaisesRegex(IndexError, "out of range", compiled, table, *inputs)
        self.assert_all_in_one_graph_of_ours()

    def test_narrow_floats(self):
        self.assert_same(Block().bfloat16(), torch.randn(1, 9, 32).bfloat16(), tolerance=0.05)
        self.assert_all_in_one_graph_of_ours()

    def test_convolutions_keep_their_layout_and_are_compiled_for_each_size(self):
        model = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)).eval()
        images = [torch.randn(2, 3, side, side).to(memory_format=torch.channels_last) for side in (12, 17)]
        compiled = self.assert_same(model, *images, dynamic=True)
        self.assertEqual(compiled(images[0]).stride(), model(images[0]).stride())
        self.assertEqual(self.parts("pytorch"), [])
        self.assertIn("compiled for each size", self.parts("lh")[0].note)

    def test_what_lh_cannot_take_is_found_by_trying(self):
        def function(x):
            values, places = (x * 2).cumsum(-1).sort(-1)
            kept = values[values > 0]
            return kept.sum() + places.float().mean(), (x.abs() * 50).to(torch.uint8) // 2, torch.rand(3) < 2

        self.assert_same(function, torch.randn(4, 6))
        notes = {part.ops[0].split(".")[1]: part.note for part in self.parts("pytorch")}
        self.assertIn("tm_tensor", notes["cumsum"])
        self.assertIn("tm_tensor", notes["sort"])
        self.assertIn("random", notes["rand"])
        self.assertIn("aten.mul.Tensor", self.parts("lh")[0].ops)

    def test_views_writes_and_tables_that_are_sliced_by_the_length(self):
        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.table = nn.Parameter(torch.randn(20, 4))
                self.register_buffer("calls", torch.zeros(()))

            def forward(self, x):
                self.calls += 1
                y = x + self.table[: x.shape[0]]
                x.mul_(2)
                return y, y[1:].T, x[0], y.mean(0) * self.calls, y.shape[0] * 2

        eager, other = Model(), Model()
        other.load_state_dict(eager.state_dict())
        compiled = torch.compile(other, backend="lh", dynamic=True)
        for length in (5, 9):
            x = torch.randn(length, 4)
            copy = x.clone()
            results = compiled(x)
            torch.testing.assert_close((results, x), (eager(copy), copy))
            self.assertEqual(results[2].data_ptr(), x.data_ptr())
            self.assertEqual(results[1].data_ptr(), results[0][1].data_ptr())
        self.assertEqual([part.note for part in self.parts("lh")], [""] * len(self.parts("lh")))

    def test_modules_of_one_class_keep_their_own_weights_and_may_go(self):
        models, x = [nn.Linear(8, 8), nn.Linear(8, 8)], torch.randn(3, 8)
        apply = torch.compile(lambda model, x: model(x), backend="lh")
        for model in models * 2:
            torch.testing.assert_close(apply(model, x), model(x))
        models[1].weight.data = torch.randn(8, 8)
        torch.testing.assert_close(apply(models[1], x), models[1](x))
        gone = weakref.ref(models.pop().weight)
        del model
        gc.collect()
        self.assertIsNone(gone())

    def test_gradients_are_pytorchs(self):
        model, x = nn.Sequential(nn.Linear(8, 8), nn.Tanh()), torch.randn(3, 8)
        with torch.enable_grad():
            ours, theirs = (
                torch.autograd.grad(each(x).sum(), model[0].weight)
                for each in (torch.compile(model, backend="lh"), model)
            )
        torch.testing.assert_close(ours, theirs)
        self.assertTrue(self.parts("lh"))

    def test_on_the_xe_simulator(self):
        model = nn.Sequential(nn.Linear(32, 48), nn.ReLU(), nn.LayerNorm(48)).half()
        self.assert_same(model, torch.randn(5, 32).half(), tolerance=0.02, schedule="xegpu", device="sim")
        self.assertEqual(self.parts("lh")[0].kernels[0]["schedule"], "xegpu")

    def test_wrong_options(self):
        for options, words in (({"tunes": 1}, "no option 'tunes'"), ({"schedule": "cpv"}, "cpv")):
            with self.assertRaisesRegex(Exception, words):
                torch.compile(nn.ReLU(), backend="lh", options=options)(torch.ones(2))


class Tuning(Case):
    def test_the_winners_are_kept(self):
        # Its default is far slower than any neighbour.
        Path("slow.yaml").write_text("extends: cpu\nparams: {k_tile: {default: 1}, threads: {default: 1}}\n")
        model, x = nn.Linear(256, 256), torch.randn(64, 256)
        self.assert_same(model, x, dynamic=True, schedule="slow.yaml", tune=40)
        self.assert_same(model, x, dynamic=True, schedule="slow.yaml")
        self.assertEqual([part.kernels[0]["params"]["k_tile"] for part in self.parts("lh")], [2, 2])

    def test_a_model_without_weights_becomes_a_sweep(self):
        with torch.device("meta"):
            model, x = nn.Sequential(Block(64), Block(64)).half(), torch.empty(1, 32, 64).half()
        config = lh.torch.write_workloads(model, (x,), "kernels")
        self.assertRegex(config.read_text(), r"name: 00-contraction-32x192x64 # 2 call.*\n.*constant: \[arg\d, arg\d\]")
        table = pandas.json_normalize(lh.run(config, device="sim")["points"])
        self.assertEqual(list(table.status), ["ok"] * len(list(config.parent.glob("*.mlir"))))
        dump = subprocess.check_output(
            [lh.prefix / "bin/lh", "dump", config, "--case", table.case[0], "--stage", "xegpu-wg"]
        )
        self.assertIn(b"xegpu.dpas", dump)
        self.assertRaisesRegex(lh.Error, "would be lost", lh.torch.write_workloads, model, (x,), "kernels")


if __name__ == "__main__":
    assert "lh-test-" in os.environ["XDG_CACHE_HOME"], "tuning would change your own cache"
    unittest.main()
