"""How worker processes start."""

import multiprocessing

FORK = multiprocessing.get_context("fork")
"""Workers inherit loaded meshes, compiled kernels and closures, which cannot all be pickled."""
