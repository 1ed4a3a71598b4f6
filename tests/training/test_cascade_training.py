import dataclasses
import itertools

import numpy as np
import pytest

from mien.training import boosting, nesting

TARGETS = nesting.Targets(layer_false_positives=0.4, false_positives=0.01, negatives=400, features_tried=100)


def noise(rng, shape):
    return rng.normal(120, 25, shape)


def objects(seed, count):
    """A faint bar above a faint spot, in a window 14 wide and 8 high."""
    patches = noise(np.random.default_rng(seed), (count, 8, 14))
    patches[:, 1:3, 2:12] += 24
    patches[:, 4:7, 9:13] -= 24
    return patches.clip(0, 255).astype(np.uint8)


def backgrounds(rng):
    while True:
        yield nesting.Background(noise(rng, (150, 150)).clip(0, 255).astype(np.uint8))


def train(checkpoint, seed=1, pictures=backgrounds, targets=TARGETS):
    return nesting.train((objects(0, 500), objects(1, 300)), pictures, targets, checkpoint, [seed])


def same(first, second):
    return all(np.array_equal(array, second.to_arrays()[name]) for name, array in first.to_arrays().items())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(tmp_path_factory.mktemp("work") / "cascade.npz")


def test_the_trainer_learns_an_object_in_a_window_that_is_not_square(trained):
    others = noise(np.random.default_rng(3), (5000, 8, 14)).clip(0, 255).astype(np.uint8)
    assert trained.window == (14, 8)
    assert len(trained.classify_patches(objects(2, 1000))[0]) > 900
    assert len(trained.classify_patches(others)[0]) < 5000 * 2 * TARGETS.false_positives


def test_the_seed_decides_the_cascade(trained, tmp_path):
    assert same(train(tmp_path / "again.npz"), trained)
    assert not same(train(tmp_path / "other.npz", seed=2), trained)


def test_an_interrupted_run_goes_on_to_the_same_cascade(trained, tmp_path):
    rounds = []

    def interrupted_after_one_layer(rng):
        rounds.append(rng)
        if len(rounds) == 2:
            raise KeyboardInterrupt
        return backgrounds(rng)

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "cascade.npz", pictures=interrupted_after_one_layer)
    resumed = train(tmp_path / "cascade.npz", pictures=interrupted_after_one_layer)

    assert len(trained.thresholds) > 1
    assert same(resumed, trained)
    assert len(rounds) - 2 == len(trained.thresholds)  # one for each layer left, and one to see that it is done


def test_training_ends_when_the_backgrounds_hold_too_few_mistakes(tmp_path):
    unreachable = dataclasses.replace(TARGETS, false_positives=1e-12)
    cascade = train(
        tmp_path / "cascade.npz", pictures=lambda rng: itertools.islice(backgrounds(rng), 5), targets=unreachable
    )
    assert len(cascade.classify_patches(objects(2, 1000))[0]) > 900


def test_both_classes_weigh_the_same_and_mistakes_weigh_more():
    weights = boosting.sample_weights(np.array([1.0, -1, -1]), np.array([0, 0, np.log(3)]))
    assert weights == pytest.approx([0.5, 0.125, 0.375])


@pytest.mark.parametrize("learner", [(True, False), (False, True), (True, True)])
def test_adaboost_and_plain_cascades_learn_too_with_more_features(trained, tmp_path, learner):
    learner = nesting.Learner(*learner)
    cascade = train(tmp_path / "cascade.npz", targets=dataclasses.replace(TARGETS, learner=learner))
    others = noise(np.random.default_rng(3), (5000, 8, 14)).clip(0, 255).astype(np.uint8)
    assert len(cascade.classify_patches(objects(2, 1000))[0]) > 900
    assert len(cascade.classify_patches(others)[0]) < 5000 * 2 * TARGETS.false_positives
    assert len(cascade.features) >= len(trained.features)
    assert all(len(set(table)) <= 2 for table in cascade.tables) == learner.stumps


def test_a_stump_votes_with_half_of_alpha_on_each_side_of_its_best_threshold():
    positive, negative = np.zeros((2, 1, boosting.BINS))
    positive[0, [3, 20]], negative[0, 10] = (0.4, 0.1), 0.5
    (table,), (error,) = boosting.stump(positive, negative)
    assert (error, table[3], table[10]) == pytest.approx((0.1, np.log(9) / 2, -np.log(9) / 2))
