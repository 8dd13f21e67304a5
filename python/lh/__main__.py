"""`python -m lh` is the `lh` program."""

from lh.tool import become_lh

become_lh()
