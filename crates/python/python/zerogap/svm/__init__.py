"""Support vector machines for scikit-learn, whose duality gap is checked to be zero.

They have the parameters, the fitted attributes and the signs of `sklearn.svm`, so changing the import is enough.
"""

from ._classifiers import SVC, NuSVC
from ._linear import LinearSVC, LinearSVR
from ._loaded import LoadedModel, load
from ._one_class import OneClassSVM
from ._regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "LoadedModel", "NuSVC", "NuSVR", "OneClassSVM", "load"]
