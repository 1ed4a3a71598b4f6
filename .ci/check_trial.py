"""Whether a short training run has begun to learn. Its confidence is too low for a session to report a face."""

import sys

import numpy as np

import mien
from mien import artifacts
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.video import read_video

picture = next(read_video("examples/demo.mp4")).grey()
truth = lm.as_points(np.array(mien.analyze(picture).faces[0].landmarks))
crop, network = Crop.around(truth), artifacts.load(sys.argv[1]).landmarks

shifts = 0.1 * crop.side * 1j ** np.arange(4)
readings = [network.read(picture, crop._replace(centre=crop.centre + shift)) for shift in shifts.tolist()]
# An untrained network's points go wherever the crop goes.
followed = (np.array([reading.points.mean() - truth.mean() for reading in readings]) / shifts).real.mean()
face, wall = network.read(picture, crop).face, network.read(np.full_like(picture, 128), crop).face
print(f"the points follow {followed:.0%} of a crop's shift; a face scores {face:.2f} and a wall {wall:.2f}")
sys.exit(0 if followed < 0.3 and face > wall + 0.6 else "slow: the short run has learnt too little")
