import dataclasses
import zipfile

import numpy as np
import pytest

from mien import datasets
from mien.core import model_files
from mien.errors import MienError
from mien.session import load_models
from mien.training import face_detector, storage
from mien.training.network import sources
from mien.training.publish import publish
from mien.training.teacher import as_rows
from mien.training.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "data").mkdir()
    return Workspace(*(tmp_path / name for name in ("data", "peers", "python", "work", "models")), seed=7)


def archive(path, *members):
    with zipfile.ZipFile(path, "w") as opened:
        for member in members:
            opened.writestr(member, b"")


def test_published_models_have_a_card_and_are_checked_against_the_manifest(workspace):
    publish(workspace, model_files.PROPOSALS, b"first")
    publish(workspace, model_files.CASCADE, b"cascade", layers=3, features=1234)
    publish(workspace, model_files.PROPOSALS, b"second")

    assert model_files.read(workspace.models, model_files.PROPOSALS) == b"second"
    assert model_files.read(workspace.models, model_files.CASCADE) == b"cascade"
    listed = model_files.read_manifest(workspace.models)["files"][model_files.CASCADE]
    assert listed.items() >= {"seed": 7, "bytes": 7, "layers": 3}.items()
    assert "3 layers, 1,234 features" in (workspace.models / "face-cascade.md").read_text("utf-8")

    (workspace.models / model_files.CASCADE).write_bytes(b"altered")
    with pytest.raises(MienError, match="checksum"):
        model_files.read(workspace.models, model_files.CASCADE)


@pytest.mark.parametrize("change", [{"seed": 8}, {"share": 0.5}, {"samples": 1000}])
def test_a_work_folder_serves_one_run_only(workspace, change):
    workspace.claim()
    storage.save_arrays(workspace.work / "labels" / "fairface-000000.npz", as_rows([None]))
    dataclasses.replace(workspace, workers=9).claim()
    with pytest.raises(MienError, match=f"--{next(iter(change))}"):
        dataclasses.replace(workspace, **change).claim()


def test_a_run_that_left_no_results_does_not_hold_the_work_folder(workspace):
    archive(workspace.data / "fairface.zip", "fairface/a.jpg")
    workspace.claim()
    workspace.pictures("fairface")
    dataclasses.replace(workspace, share=0.5).claim()
    storage.save_arrays(workspace.work / "cascade.npz", {})
    with pytest.raises(MienError, match=r"--share 0\.5"):
        workspace.claim()


@pytest.mark.parametrize("percent", [1, 7, 40, 70, 100])
def test_the_share_of_the_pictures_is_exact_and_evenly_spread(workspace, percent):
    archive(workspace.data / "people.zip", *(f"people/{index:03}.jpg" for index in range(200)))
    taken = [int(path.stem) for path in dataclasses.replace(workspace, share=percent / 100).pictures("people")]
    assert taken == [index * 100 // percent for index in range(2 * percent)]


def test_the_cache_tells_archives_of_one_name_apart(tmp_path):
    def unpacked(data, member):
        data.mkdir(exist_ok=True)
        archive(data / "set.zip", f"set/{member}")
        return [path.name for path in datasets.folder(data, "set", tmp_path / "cache").iterdir()]

    assert unpacked(tmp_path / "a", "a.jpg") == ["a.jpg"]
    assert unpacked(tmp_path / "b", "b.jpg") == ["b.jpg"]
    assert unpacked(tmp_path / "a", "replaced.jpg") == ["replaced.jpg"]


def test_every_shipped_card_is_its_template_filled_in_from_the_manifest(workspace):
    for name, entry in model_files.read_manifest(model_files.SHIPPED)["files"].items():
        facts = {fact: value for fact, value in entry.items() if fact not in ("sha256", "bytes")}
        publish(workspace, name, model_files.read(model_files.SHIPPED, name), **facts)
    shipped = {path.name: path.read_bytes() for path in model_files.SHIPPED.iterdir()}
    assert [path.name for path in workspace.models.iterdir() if path.read_bytes() != shipped[path.name]] == []


def test_a_new_folder_gets_the_other_shipped_models_and_so_loads(workspace):
    publish(workspace, model_files.PARTICLES, b"filters")
    assert load_models(workspace.models).folder == workspace.models.resolve()


def test_finished_work_is_kept_and_half_written_work_is_not(tmp_path):
    path = tmp_path / "result.npz"
    with pytest.raises(KeyboardInterrupt), storage.replacing(path) as unfinished:
        unfinished.write_bytes(b"half")
        raise KeyboardInterrupt
    assert storage.kept(path, lambda: {"value": np.array(1)}) == {"value": 1}
    assert storage.kept(path, lambda: {"value": np.array(2)}) == {"value": 1}


def test_numbered_archives_make_one_folder(workspace):
    archive(workspace.data / "fairface-1.zip", "fairface/a.jpg", "fairface/labels.csv")
    archive(workspace.data / "fairface-2.zip", "fairface/b.PNG")
    archive(workspace.data / "fairface-val.zip", "fairface/c.jpg")
    assert [path.name for path in workspace.pictures("fairface")] == ["a.jpg", "b.PNG"]


@pytest.mark.parametrize(
    ("prepare", "complaint"),
    [
        (lambda data: None, "neither a folder"),
        (lambda data: (data / "people").mkdir(), "no pictures"),
        (lambda data: (data / "people.zip").write_bytes(b"cut short"), "cannot unpack"),
        (lambda data: archive(data / "people.zip", "a.jpg"), "does not hold a folder people"),
    ],
)
def test_an_unusable_set_is_named(workspace, prepare, complaint):
    prepare(workspace.data)
    with pytest.raises(MienError, match=complaint):
        workspace.pictures("people")


def test_hidden_files_are_not_pictures_and_an_empty_picture_is_named(tmp_path):
    for name in ("a.jpg", "._a.jpg"):
        (tmp_path / name).touch()
    assert datasets.pictures(tmp_path) == [tmp_path / "a.jpg"]
    with pytest.raises(MienError, match=r"a\.jpg is not a readable picture"):
        datasets.read(tmp_path / "a.jpg")


@pytest.mark.parametrize("text", ["", "file,smile\n", "file,race\na.jpg,White\n", "file,smile\na.jpg\n"])
def test_labels_without_a_column_are_named(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(MienError, match=r"labels\.csv needs rows that each have file, smile"):
        datasets.labels(tmp_path, "smile")


def test_scenes_for_counting_false_faces_are_not_trained_on(tmp_path):
    for index in range(10):
        (tmp_path / f"{index}.jpg").touch()
    training, held_out = datasets.scenes(tmp_path), datasets.scenes(tmp_path, held_out=True)
    assert len(held_out) == 2
    assert sorted(training + held_out) == datasets.pictures(tmp_path)


def test_too_few_labelled_faces_are_an_error_that_says_so(workspace):
    for name in ("fairface", "pointing04"):
        archive(workspace.data / f"{name}.zip", f"{name}/a.jpg")
        storage.save_arrays(workspace.work / "labels" / f"{name}-000000.npz", as_rows([None]))
    with pytest.raises(MienError, match="0 labelled faces"):
        face_detector.cascade(workspace)


def test_without_heads_training_says_so_and_renders_none(workspace, caplog):
    assert sources.head_anchors(workspace) == {}
    assert "without rendered" in caplog.text
