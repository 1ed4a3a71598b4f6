from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mien.core import model_files
from mien.core.inference import FixedNetwork, Network


def test_threads_that_share_a_fixed_network_each_get_their_own_outputs():
    model = model_files.read(model_files.SHIPPED, model_files.LANDMARKS)
    fixed, plain = FixedNetwork(model), Network(model)
    mine, theirs = np.random.default_rng(0).integers(256, size=(2, 96, 96), dtype=np.uint8)

    outputs = fixed(pixels=mine)
    with ThreadPoolExecutor(1) as other:
        other_outputs = other.submit(fixed, pixels=theirs).result()

    for found, pixels in ((outputs, mine), (other_outputs, theirs)):
        for output, expected in zip(found, plain(pixels=pixels), strict=True):
            np.testing.assert_array_equal(output, expected)
