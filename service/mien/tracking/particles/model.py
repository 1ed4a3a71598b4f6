"""What is learnt for the filters. There is one filter for each node of the classifier tree, in the tree's order."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from mien.core.arrays import Floats


class Model(NamedTuple):
    names: NDArray[Any]
    centres: Floats  # the weights of the 26 points in each node's centre
    # Section 3.3: the Gaussian of a node's state within its parent's.
    means: Floats
    covariances: Floats
    # Section 3.2: each node's average appearance, and the width and height that it covers in eye distances.
    templates: Floats
    extents: Floats
