import pickle

import numpy as np
import pytest
import safetensors.numpy
import timm
import torch
import torchvision
from torch import nn

from slidelight.core.errors import EncoderError, FileError, UsageError
from slidelight.encoders.catalogue import catalogue, find_encoder
from slidelight.encoders.network import build_network
from slidelight.encoders.own import HEADER_KEY, About, encoder_file_bytes
from slidelight.encoders.resolving import resolve_encoder
from slidelight.encoders.weights import weights_file
from support.slides import section

IMAGENET = torchvision.transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def assert_same_features(path, reference, normalise=IMAGENET):
    encoder = resolve_encoder(path)
    tiles = torch.from_numpy(section()[None, 300:524, 500:724].copy())
    with torch.inference_mode():
        ours = build_network(encoder, weights_file(encoder))(tiles)
        theirs = reference.eval()(normalise(tiles.permute(0, 3, 1, 2) / 255)).flatten(1)
    assert ours.shape == (1, encoder.design.width)
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)
    assert find_encoder(encoder.id) == encoder == resolve_encoder(path)


def headless(network):
    network.fc = nn.Identity()
    return network


def prefixed(prefix, network):
    return {prefix + name: value for name, value in network.state_dict().items()}


def test_a_moco_checkpoint_gives_its_query_encoder(tmp_path):
    query, key = (headless(torchvision.models.resnet34()) for _ in range(2))
    state = prefixed("module.encoder_k.", key) | prefixed("module.encoder_q.", query)
    torch.save({"epoch": 3, "state_dict": state}, tmp_path / "moco.pth.tar")
    assert_same_features(tmp_path / "moco.pth.tar", query)


def test_a_dino_checkpoint_gives_its_teacher(tmp_path):
    teacher = timm.create_model("vit_tiny_patch16_224", num_classes=0)
    torch.save({"student": {}, "teacher": prefixed("backbone.", teacher)}, tmp_path / "dino.pth")
    assert_same_features(tmp_path / "dino.pth", teacher)


def test_dsmil_wsis_embedder_has_instance_norm_and_no_normalisation(tmp_path):
    features = nn.Sequential(*list(torchvision.models.resnet18(norm_layer=nn.InstanceNorm2d).children())[:-1])
    torch.save(prefixed("module.features.", features) | {"module.l1.weight": torch.zeros(2)}, tmp_path / "model.pth")
    assert_same_features(tmp_path / "model.pth", features, normalise=lambda values: values)


def test_any_timm_model_can_be_named():
    assert_same_features("timm:resnet18.a1_in1k", timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0))


@pytest.mark.parametrize("name", ["resnet19", "timm:resnet19", "absent.pth"])
def test_an_unknown_encoder_is_a_wrong_call(name):
    with pytest.raises(UsageError, match=name.removeprefix("timm:")):
        resolve_encoder(name)


def test_weights_that_fit_nothing_are_refused_by_name(tmp_path):
    torch.save({"conv1.weight": torch.zeros(3)}, tmp_path / "odd.pth")
    with pytest.raises(FileError, match=r"odd\.pth: .*fit none"):
        resolve_encoder(tmp_path / "odd.pth")


def test_a_file_takes_the_normalisation_of_the_entry_that_is_named_or_that_released_it(tmp_path):
    network = timm.create_model("vit_small_patch16_224", num_classes=0)
    torch.save(network.state_dict(), tmp_path / "vits16.pth")
    assert_same_features(tmp_path / "vits16.pth", network, torchvision.transforms.Normalize(0.5, 0.5))
    named = resolve_encoder(f"lunit-dino={tmp_path / 'vits16.pth'}")
    assert (named.design, named.commercial) == (catalogue()["lunit-dino"].design, False)
    with pytest.raises(FileError, match=r"vits16\.pth: these weights do not fit resnet18"):
        resolve_encoder(f"resnet18={tmp_path / 'vits16.pth'}")


def test_a_design_is_never_built_for_weights_that_do_not_fill_it(tmp_path):
    about = About(design=catalogue()["midnight"].design, title="4 GB, it says")
    (tmp_path / "e").write_bytes(encoder_file_bytes(about, {"a": np.zeros(1)}))
    encoder = resolve_encoder(tmp_path / "e")
    with pytest.raises(EncoderError, match="do not fit"):
        build_network(encoder, weights_file(encoder))


def test_a_weights_file_cannot_run_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "bad.pth").write_bytes(pickle.dumps(Touch(), protocol=2))
    with pytest.raises(FileError, match=r"bad\.pth"):
        resolve_encoder(tmp_path / "bad.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("version", "design", "cause"),
    [
        (4, '"architecture": "resnet18"', "newer version"),
        (2, '"architecture": "test_vit", "options": {"depth": 100000}', "damaged"),
        (1, '"architecture": "local-dir:elsewhere"', "damaged"),
        (1, '"architecture": "resnet18", "options": {"checkpoint_path": 1}', "damaged"),
        (1, '"architecture": "resnet18", "input_px": 100000', "damaged"),
        (1, '"architecture": "test_vit", "options": {"img_size": 100000}', "damaged"),
    ],
)
def test_an_encoder_file_from_the_future_or_with_a_strange_design_is_refused(version, design, cause, tmp_path, home):
    header = f'{{"version": {version}, "title": "", "design": {{"width": 1, {design}}}}}'
    safetensors.numpy.save_file({"a": np.zeros(1)}, tmp_path / "e", {HEADER_KEY: header})
    with pytest.raises(FileError, match=cause):
        resolve_encoder(tmp_path / "e")
    assert not list((home / "data/encoders").iterdir())
