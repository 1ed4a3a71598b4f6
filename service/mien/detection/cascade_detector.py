"""Finds faces with the nested cascade, in the windows that the variance mask leaves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.core.arrays import Pixels
from mien.detection import variance_mask
from mien.detection.cascade import Cascade, grid
from mien.detection.detector import Hits, merged
from mien.detection.integral import Integral
from mien.detection.tiling import Layout, Pyramid, Tile
from mien.geometry.crop import Crop

# The cascade's window in the unit square of a face's crop: brows to mouth, without the background.
FACE_WINDOW = Crop(-0.05j, 0.85)


@dataclass(frozen=True, slots=True)
class CascadeDetector:
    cascade: Cascade
    masked: bool = True
    turns: Sequence[float] = (0, -35, 35)

    @property
    def layout(self) -> Layout:
        return Layout(self.cascade.window, stride=2, overhang=4, scale_step=1.2, tile_windows=8000)

    def candidates(self, pyramid: Pyramid, tiles: Sequence[Tile]) -> list[Crop]:
        mask = variance_mask.variance_mask(pyramid) if self.masked else None
        return merged([self._hits(pyramid, tile, mask) for tile in tiles])

    def _hits(self, pyramid: Pyramid, tile: Tile, mask: Pixels | None) -> Hits:
        layout = self.layout
        integral = Integral.of(pyramid.pixels(tile, layout))
        origins = grid(integral, layout.window, layout.stride)
        if mask is not None:
            origins = origins[variance_mask.valid_windows(mask, pyramid, tile, layout)]
        passed, scores = self.cascade.classify(integral, origins.ravel())
        top, left = np.divmod(passed, integral.sums.shape[1])
        side = tile.step * layout.window.width / FACE_WINDOW.side
        centres = tile.first_centre + tile.step * (left + 1j * top) - side * FACE_WINDOW.centre
        return Hits(centres, np.full(len(passed), side), scores - self.cascade.thresholds[-1] + 1)
