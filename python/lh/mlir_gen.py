"""`python -m lh.mlir_gen` is the `mlir-gen` program."""

from lh.tool import become_mlir_gen

if __name__ == "__main__":
    become_mlir_gen()
