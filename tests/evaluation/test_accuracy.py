"""Each shipped model's accuracy on a fixed sample of the evaluation sets.

A bar lies just beyond what the model scores: by one face or a few percent, for another processor's rounding. The whole
sets, and the comparison with MediaPipe, are left to `.ci/slow`.
"""

import dataclasses
import functools
import shutil
from pathlib import Path

import numpy as np
import pytest

import mien
from mien import datasets
from mien.datasets import held_out
from mien.detection.models import load_cascade
from mien.evaluation import expressions, finding, ibug, real_faces, systems
from mien.evaluation.systems import OURS
from mien.geometry import landmarks as lm
from mien.geometry import schemes
from mien.session import load_models
from mien.training.network.sources import candidates

FRAMES = 5  # for which a point tracker is shown each picture
NULL_ERROR = 10  # % of the eye distance
NO_PUPILS = schemes.SCHEMES[23].within(range(68))  # 300-W has none.


@pytest.fixture(scope="module")
def models():
    return load_models()


@pytest.fixture(scope="module")
def sample(data, tmp_path_factory):
    @functools.cache
    def unpacked(name, step=1):
        """A set with only every `step`th picture, and their labels."""
        root = datasets.set_folder(data, name, tmp_path_factory.mktemp(name))
        if step == 1:
            return root
        thinned = tmp_path_factory.mktemp(name)
        for picture in datasets.pictures(root)[::step]:
            (folder := thinned / picture.parent.relative_to(root)).mkdir(exist_ok=True)
            for path in filter(Path.exists, (picture, picture.with_suffix(".pts"))):
                shutil.copy(path, folder)
        if (labels := root / "labels.csv").exists():
            header, *rows = labels.read_text("utf-8").splitlines()
            kept = [row for row in rows if (thinned / row.partition(",")[0]).exists()]
            (thinned / labels.name).write_text("\n".join([header, *kept]), "utf-8")
        return thinned

    return unpacked


def scored(measure, root, models):
    return {figure: values[OURS] for figure, values in measure(root, {OURS: systems.ours(models)}).items()}


def unit_areas(sample, models, step):
    """The mean AUC, and the worst unit's."""
    measure = functools.partial(real_faces.unit_areas, held_out.labelled(held_out.UNITS)[::step])
    figures = scored(measure, {name: sample(name) for name in real_faces.SETS}, models)
    return figures["mean AUC of the twelve"], min(area for figure, area in figures.items() if " AUC (" in figure)


def test_the_landmark_network_places_its_points(sample, models):
    figures = scored(ibug.landmark_error, sample("300w", 4), models)
    assert figures["found, %"] >= 99
    assert figures["inner-51 error, %"] <= 3.22
    assert figures["all-68 error, %"] <= 4.3


def test_the_landmark_network_gives_the_pose(sample, models):
    figures = scored(finding.aflw_pose, sample("aflw2000", 4), models)
    assert figures["found, %"] >= 96.5
    assert figures["pose error there, degrees"] <= 2.62


@pytest.mark.parametrize(("name", "least_found", "most_false"), [("proposals", 69, 3.3), ("cascade", 72, 15)])
def test_each_detector_finds_small_faces_among_few_false_candidates(sample, models, name, least_found, most_false):
    if name == "cascade":
        models = dataclasses.replace(models, detector=load_cascade(models.folder))
    figures = scored(finding.cmu_mit_scenes, sample("cmu-mit", 5), models)
    scenes = map(datasets.read, datasets.scenes(sample("scenes"), held_out=True)[::4])
    assert figures["found, %"] >= least_found
    assert figures["reported faces without a label"] <= 2
    assert np.mean([len(candidates(models.detector, scene)) for scene in scenes]) <= most_false


def test_the_appearance_head_ranks_the_action_units_of_real_faces(sample, models):
    mean, worst = unit_areas(sample, models, step=1)
    assert mean >= 0.967
    assert worst >= 0.925


def test_the_appearance_head_tells_smiles_from_faces_at_rest_by_its_levels(sample, models):
    figures = scored(expressions.london_faces, sample("london"), models)
    assert figures["neutral faces with no facial AU, %"] >= 84
    assert figures["smiles with AU12, %"] >= 84


def test_the_stumps_rank_the_action_units_of_real_faces(sample, models):
    mean, worst = unit_areas(sample, systems.other_sources(models)["splines"], step=3)
    assert mean >= 0.915
    assert worst >= 0.905


def test_the_neutral_face_is_that_of_resting_faces_from_the_front_and_turned(sample, models):
    paths = [path for path in datasets.pictures(sample("london", 3)) if path.parent.name.startswith("neutral")]
    faces = [systems.ours(models)(datasets.read(path))[0] for path in paths]
    departures = np.array([models.level_source.typical_face.measure(face.points, face.pose) for face in faces])
    assert abs(departures).mean() <= 0.064
    assert abs(departures.mean(axis=0)).max() <= 0.034


@pytest.mark.parametrize(("tracker", "most_error"), [("tree", 3.72), ("particles", 3.68), ("aam", 3.36)])
def test_each_point_tracker_places_its_points(sample, models, tracker, most_error):
    """Each picture is a short stream, since the particle filters do nothing in a still."""
    errors = []
    for path, truth in datasets.labelled_pictures(sample("300w", 4) / "lfpw"):
        session, picture = mien.Session(tracker=tracker, landmarks=23, models=models), datasets.read(path)
        faces = [session.update(picture, frame / 4).faces for frame in range(FRAMES)][-1]
        ours = np.array([complex(*point) if point else np.nan for point in faces[0].landmarks]) if faces else np.nan
        misses = (ours - schemes.reduced(np.resize(truth, lm.COUNT), 23))[NO_PUPILS]
        errors.append(np.fmin(100 * abs(misses) / lm.eye_distance(truth), NULL_ERROR))
    assert np.mean(errors) <= most_error
