"""The example on a tiny random ResNet. Nothing is downloaded."""

import dataclasses

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import ResNetConfig, ResNetForImageClassification

from examples.resnet import main, photographs, pipelines


def processor(**changes):
    """That of microsoft/resnet-50."""
    statistics = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    settings = {"size": 224, "crop_pct": 0.875, "resample": 3, **statistics}
    return main.ConvNextImageProcessorPil(**settings | changes)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("model")
    config = ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1], num_labels=7)
    ResNetForImageClassification(config).save_pretrained(folder)
    processor(size=32).save_pretrained(folder)
    return ["--model", str(folder)]


@pytest.mark.parametrize("changes", [{}, {"size": 61, "resample": 2}, {"size": 384, "resample": 1}])
def test_every_pipeline_gives_the_same_pixels(changes):
    images = [photographs.decode(path) for path in photographs.samples()[:3]]
    images += [images[0].rotate(90, expand=True), images[1].resize((37, 500))]
    settings = pipelines.Settings.of(theirs := processor(**changes))
    wanted = pipelines.with_processor(images, theirs)
    np.testing.assert_array_equal(pipelines.with_opwright(images, settings), wanted, strict=True)
    np.testing.assert_array_equal(pipelines.with_pillow(images, settings), wanted, strict=True)


@pytest.mark.parametrize(
    "changes", [{"resample": 0}, {"do_normalize": False}, {"rescale_factor": 1.0}]
)
def test_a_processor_that_does_something_else_is_refused(changes):
    with pytest.raises(ValueError, match="the processor"):
        pipelines.Settings.of(processor(**changes))


def test_it_compares_and_times_the_samples(model, capsys):
    assert main.main([*model, "--batch", "2", "--turns", "1"]) == 0
    printed = capsys.readouterr().out
    assert "chelsea.png, 300 x 451: LABEL_" in printed
    assert "bit for bit" in printed
    assert "with the model" in printed


def test_other_pixels_are_noticed(model, capsys, monkeypatch):
    right = pipelines.with_opwright

    def wrong(images, settings):
        return right(images, dataclasses.replace(settings, interpolation="lanczos"))

    monkeypatch.setattr(pipelines, "with_opwright", wrong)
    assert main.main(model) == 1
    assert "5 of 5 are DIFFERENT" in capsys.readouterr().out


def test_it_takes_the_users_files_and_folders(model, capsys, monkeypatch, tmp_path):
    (tmp_path / "album" / "2020").mkdir(parents=True)
    (tmp_path / "album" / "notes.txt").touch()
    sideways = Image.Exif()
    sideways[0x0112] = 6  # the orientation
    Image.new("RGB", (50, 40)).save(tmp_path / "album" / "2020" / "turned.JPG", exif=sideways)
    Image.new("LA", (9, 7)).save(tmp_path / "grey.png")
    monkeypatch.setenv("BUILD_WORKING_DIRECTORY", str(tmp_path))
    assert main.main([*model, "--no-timing", "album", "grey.png"]) == 0
    printed = capsys.readouterr().out
    assert "turned.JPG, 50 x 40" in printed
    assert "grey.png, 7 x 9" in printed


@pytest.mark.parametrize("name", ["missing.png", "notes.txt", "."])
def test_what_is_no_photograph_is_named(model, capsys, tmp_path, name):
    (tmp_path / "notes.txt").write_text("no image")
    assert main.main([*model, str(tmp_path / name)]) == 2
    assert str(tmp_path / name) in capsys.readouterr().err
