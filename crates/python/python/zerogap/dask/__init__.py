"""Linear support vector machines on Dask's arrays and data frames, certified on all their rows.

They run on the current client's cluster, or else on Dask's local scheduler.
"""

from ._estimators import LinearSVC, LinearSVR

__all__ = ["LinearSVC", "LinearSVR"]
