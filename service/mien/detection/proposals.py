"""Finds faces with a small convolutional network, whose one window covers an octave of sizes and any usual pose."""

from collections.abc import Sequence

import numpy as np

from mien.core.inference import Network
from mien.detection import variance_mask
from mien.detection.detector import Hits, merged
from mien.detection.haar import Window
from mien.detection.tiling import Layout, Pyramid, Tile
from mien.geometry.crop import Crop

WINDOW, STRIDE = 32, 8
# The network's channels. The centre and the logarithm of the side are complex, in the window's unit square.
FACE, CENTRE, LOG_SIDE = 0, slice(1, 3), slice(3, 5)
_LEAST_LOGIT = 1.0  # At 0, a scene has three times the candidates, for a few more faces under 25 pixels.


class ProposalDetector:
    layout = Layout(Window(WINDOW, WINDOW), STRIDE, overhang=11, scale_step=2, tile_windows=441)
    turns = (0,)

    def __init__(self, model: bytes, *, masked: bool = True) -> None:
        self.masked = masked
        self._network = Network(model)

    def candidates(self, pyramid: Pyramid, tiles: Sequence[Tile]) -> list[Crop]:
        if self.masked:
            mask = variance_mask.variance_mask(pyramid)
            tiles = [part for tile in tiles if (part := variance_mask.trimmed(mask, pyramid, tile, self.layout))]
        hits = []
        for tile in tiles:
            (maps,) = self._network(pixels=pyramid.pixels(tile, self.layout))
            rows, columns = np.nonzero(maps[FACE] > _LEAST_LOGIT)
            if len(rows):
                logit, x, y, zoom, turn = maps[:, rows, columns].astype(float)
                centres = tile.first_centre + tile.step * (STRIDE * (columns + 1j * rows) + WINDOW * (x + 1j * y))
                hits.append(Hits(centres, tile.step * WINDOW * np.exp(zoom + 1j * turn), logit - _LEAST_LOGIT))
        return merged(hits)
