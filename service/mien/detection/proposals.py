"""Finds faces with two small networks, whose one window covers an octave of sizes and any usual pose.

The gate scores the many small windows. The proposal network, which costs far more, reads only the few that pass.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.core.arrays import Flags, Floats, Pixels
from mien.core.inference import Network
from mien.detection.detector import Hits, merged
from mien.detection.haar import Window
from mien.detection.tiling import Layout, Pyramid, Tile
from mien.geometry.crop import Crop

WINDOW, STRIDE = 32, 8
# The proposal network's channels. The centre and the logarithm of the side are complex, in the window's unit square.
FACE, CENTRE, LOG_SIDE = 0, slice(1, 3), slice(3, 5)
_LEAST_LOGIT = 1.0  # At 0, a scene has three times the candidates, for a few more faces under 25 pixels.
_LEAST_GATE_LOGIT = -1.75  # This passes about 1% of the windows of a scene, and 99% of the faces.
_UNGATED_WINDOW = 1 / 4  # of the shorter side. Larger windows are few and hold the faces that matter most: all pass.
_BLACK = 16  # The darkest grey level of a clear picture is at most this.
_COST_APART = 9  # Neighbouring windows share their work, so one that is read apart costs this many times more.


def read_windows(network: Network, windows: Pixels) -> Floats:
    """The proposal network's channels, with a column for each window. It reads them side by side, as one picture."""
    (maps,) = network(pixels=windows.transpose(1, 0, 2).reshape(WINDOW, -1))
    return maps[:, 0, :: WINDOW // STRIDE]


class ProposalDetector:
    layout = Layout(Window(WINDOW, WINDOW), STRIDE, overhang=11, scale_step=2, tile_windows=441)
    turns = (0,)

    def __init__(self, network: Network, gate: Network | None) -> None:
        """Without a gate, as in training, every window passes."""
        self._network, self._gate = network, gate

    def candidates(self, pyramid: Pyramid, tiles: Sequence[Tile]) -> list[Crop]:
        # The networks read ratios of light. Haze adds to every pixel, which flattens those.
        haze = max(pyramid.darkest() - _BLACK, 0)
        return merged([hits for tile in tiles if (hits := self._hits(pyramid, tile, haze))])

    def passes(self, pyramid: Pyramid, tile: Tile, pixels: Pixels) -> Flags:
        if self._gate is None or WINDOW * abs(tile.step) >= _UNGATED_WINDOW * pyramid.frame_size.min():
            return np.ones((tile.rows, tile.columns), bool)
        return self._gate(pixels=pixels)[0] > _LEAST_GATE_LOGIT

    def _hits(self, pyramid: Pyramid, tile: Tile, haze: int) -> Hits | None:
        pixels = pyramid.pixels(tile, self.layout)
        if haze:
            pixels = np.asarray(cv2.subtract(pixels, np.array([float(haze)])))
        rows, columns = np.nonzero(self.passes(pyramid, tile, pixels))
        if not len(rows):
            return None
        if _COST_APART * len(rows) < tile.windows:
            windows = sliding_window_view(pixels, (WINDOW, WINDOW))[STRIDE * rows, STRIDE * columns]
            channels = read_windows(self._network, windows)
        else:
            channels = self._network(pixels=pixels)[0][:, rows, columns]
        if not (hit := channels[FACE] > _LEAST_LOGIT).any():
            return None
        logit, x, y, zoom, turn = channels[:, hit].astype(float)
        centres = tile.first_centre + tile.step * (STRIDE * (columns + 1j * rows)[hit] + WINDOW * (x + 1j * y))
        return Hits(centres, tile.step * WINDOW * np.exp(zoom + 1j * turn), logit - _LEAST_LOGIT)
