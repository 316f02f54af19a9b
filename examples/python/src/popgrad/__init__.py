"""The exact population landscape of two-layer networks on Gaussian inputs.

These are the calls of the C++ library under the same names. A column is a neuron, everywhere, and a 1-D array is one
neuron. Options are keyword arguments, results have named fields, and misuse raises ValueError.
"""

from importlib.metadata import version as _version

# It comes first, since it raises ImportError where loading the rest would meet an illegal instruction.
from . import _cpu  # noqa: F401
from ._activations import *  # noqa: F403
from ._arguments import *  # noqa: F403
from ._autodiff import *  # noqa: F403
from ._branch_results import *  # noqa: F403
from ._check_results import *  # noqa: F403
from ._core import *  # noqa: F403
from ._methods import *  # noqa: F403
from ._plot import *  # noqa: F403
from ._results import *  # noqa: F403
from ._sgd_results import *  # noqa: F403
from ._theory_results import *  # noqa: F403

__version__ = _version("popgrad")

# For help(), and out of sight of type checkers, which take a computed list for an empty one.
globals()["__all__"] = [name for name in dir() if not name.startswith("_")]
