"""The back end for `torch.compile`, and a module's kernels as workloads. Needs PyTorch and torch-mlir."""

from lh.torch.building import Options
from lh.torch.graphs import backend
from lh.torch.report import Part, Report, explain, reports, time_in_kernels
from lh.torch.workloads import write_workloads

__all__ = ["Options", "Part", "Report", "backend", "explain", "reports", "time_in_kernels", "write_workloads"]
