import dataclasses

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from mien.core.inference import Network  # noqa: E402
from mien.geometry import landmarks as lm  # noqa: E402
from mien.geometry.crop import Crop  # noqa: E402
from mien.geometry.pose import Pose  # noqa: E402
from mien.tracking.neural.network import INPUT_PIXELS  # noqa: E402
from mien.training.network import camera, chips, descent  # noqa: E402
from mien.training.network.batches import Batches, CropJitter, Source  # noqa: E402
from mien.training.network.export import export  # noqa: E402
from mien.training.network.landmark_loss import LandmarkLoss  # noqa: E402
from mien.training.network.landmark_model import LandmarkModel  # noqa: E402
from mien.training.network.proposal_model import ProposalModel  # noqa: E402
from support.shapes import FACE  # noqa: E402

torch.set_num_threads(1)
YAW = 20


@pytest.fixture(scope="module")
def batches():
    """One tilted, lopsided face that is dark but for a spot on one mouth corner, and one dark background."""
    lopsided = FACE.copy()
    lopsided[lm.MOUTH_LEFT] -= 0.04 + 0.03j
    points = Crop(140 + 160j, 130 * np.exp(0.3j)).to_picture(lopsided)
    distances = abs(np.arange(300) + 1j * np.arange(300)[:, None] - points[lm.MOUTH_LEFT])
    picture = (5 + 120 * np.exp(-(distances**2) / 12)).astype(np.uint8)
    crop, rng = Crop.around(points), np.random.default_rng(0)
    face = chips.background_chip(picture, crop, rng)._replace(
        points=lm.as_pairs(crop.from_picture(points)), rotation=Pose(YAW, 0, 0).rotation(), trust=1
    )
    background = chips.background_chip(np.full_like(picture, 5), crop, rng)
    sources = [Source(chips.as_arrays(some), share) for some, share in (([face], 0.9), ([], 0.1), ([background], 0.1))]
    return Batches(sources, CropJitter(0.3, shift=0.2, turn=0.33), torch.device("cpu"))


def test_labels_stay_on_the_pictures_features_through_augmentation(batches, monkeypatch):
    monkeypatch.setattr(camera, "recorded", lambda pictures, _: pictures)  # Noise would move the brightest pixel.
    batch = batches.draw(300, torch.Generator().manual_seed(0))
    clear = (batch.is_face > 0) & (batch.visibility[:, -1] > 0.99) & (batch.points.abs().amax((1, 2)) < 0.5)
    crops, points, rotations = (column[clear].numpy() for column in (batch.crops, batch.points, batch.rotation))
    labels = (lm.as_points(points) + 0.5 + 0.5j) * INPUT_PIXELS - 0.5 - 0.5j
    places = (np.arange(INPUT_PIXELS) + 1j * np.arange(INPUT_PIXELS)[:, None]).ravel()
    # Away from the mouth, a backdrop or an occluder may be brighter than the spot.
    near = abs(labels[:, [lm.MOUTH_LEFT, lm.MOUTH_RIGHT], None] - places).min(axis=1) < 6
    spots = places[(crops.reshape(near.shape) * near).argmax(axis=1)]
    flipped = np.array([Pose.of(rotation).yaw < 0 for rotation in rotations])
    misses = np.where(flipped, labels[:, lm.MOUTH_RIGHT], labels[:, lm.MOUTH_LEFT]) - spots

    assert min(flipped.sum(), (~flipped).sum()) > 30
    assert np.quantile(abs(misses), 0.95) < 0.8  # a pixel's centre is up to 0.71 from a point within it
    assert abs(np.median(misses.real) + 1j * np.median(misses.imag)) < 0.15
    # The head's own x axis runs along its eyes, however the crop is turned.
    eyes = labels[:, lm.RIGHT_EYE_OUTER] - labels[:, lm.LEFT_EYE_OUTER]
    assert np.quantile(abs(np.angle(eyes / (rotations[:, 0, 0] + 1j * rotations[:, 1, 0]))), 0.95) < 0.08


@dataclasses.dataclass
class Counted:
    batches: Batches
    limit: int
    drawn: int = 0

    def draw(self, count, generator):
        if self.drawn == self.limit:
            raise KeyboardInterrupt
        self.drawn += 1
        return self.batches.draw(count, generator)


def test_an_interrupted_descent_goes_on_to_the_same_weights(batches, tmp_path, monkeypatch):
    monkeypatch.setattr(descent, "_SAVE_SECONDS", -1)
    monkeypatch.setattr(descent, "best_device", lambda: torch.device("cpu"))

    def weights(checkpoint, limit):
        torch.manual_seed(0)
        learner = descent.Learner(LandmarkModel(batches.mean_shape), LandmarkLoss(), LandmarkLoss.terms)
        descent.descend(learner, Counted(batches, limit), descent.Schedule(5, 8, 1e-3, 0), tmp_path / checkpoint)
        return learner.model.state_dict()

    whole = weights("whole.pt", limit=5)
    with pytest.raises(KeyboardInterrupt):
        weights("parts.pt", limit=2)

    assert whole["output.weight"].any()  # It starts as zeros.
    torch.testing.assert_close(weights("parts.pt", limit=3), whole, rtol=0, atol=0)
    torch.testing.assert_close(weights("parts.pt", limit=0), whole, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("make", "shape"),
    [(lambda: LandmarkModel(torch.tensor(lm.as_pairs(FACE))), (96, 96)), (ProposalModel, (56, 136))],
    ids=["landmarks", "proposals"],
)
def test_the_exported_network_equals_the_trained_one(make, shape, tmp_path):
    pytest.importorskip("onnxscript", reason="needs the train extra")
    torch.manual_seed(0)
    model, pixels = make().eval(), torch.randint(256, shape, dtype=torch.uint8)
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.02 * torch.randn_like(weight))  # The last layers start as zeros, which would hide the rest.
        expected = model.served(pixels)

    export(model, tmp_path / "model.onnx", any_size=shape != (96, 96))

    content = (tmp_path / "model.onnx").read_bytes()
    outputs = Network(content)(pixels=pixels.numpy())
    for output, wanted in zip(outputs, expected if isinstance(expected, tuple) else [expected], strict=True):
        np.testing.assert_allclose(output, wanted, atol=1e-4)
    assert b"_model.py" not in content


def test_a_quantised_network_reads_as_the_trained_one_and_cannot_overflow(tmp_path):
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    torch.manual_seed(0)
    model = LandmarkModel(torch.tensor(lm.as_pairs(FACE))).eval()
    pictures = list(torch.randint(256, (80, 12, 12), dtype=torch.uint8).repeat_interleave(8, 1).repeat_interleave(8, 2))
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.02 * torch.randn_like(weight))
        expected = [torch.stack(column).numpy() for column in zip(*map(model.served, pictures), strict=True)]

    export(model, tmp_path / "model.onnx", quantise_for=pictures)

    network = Network((tmp_path / "model.onnx").read_bytes())
    served = zip(*(network(pixels=pixels.numpy()) for pixels in pictures), strict=True)
    for outputs, wanted in zip(served, expected, strict=True):
        assert (np.array(outputs) - wanted).std() < 0.05 * (wanted - wanted.mean(axis=0)).std()
    constants = map(onnx.numpy_helper.to_array, onnx.load(tmp_path / "model.onnx").graph.initializer)
    weights = np.concatenate([array.ravel() for array in constants if array.dtype == np.int8])
    assert len(weights) > 700_000
    assert 2 * 255 * np.abs(weights.astype(int)).max() < 2**15
