"""The encoder file's versions 2, whose design may set a transformer's shape, and 3, which may hold a torch module."""

import json
from pathlib import Path

import pytest
import torch
from safetensors import safe_open

from slidelight.encoders.encoder import Options
from slidelight.encoders.network import build_network
from slidelight.encoders.own import HEADER_KEY, About, encoder_file_bytes
from slidelight.encoders.resolving import resolve_encoder
from slidelight.encoders.weights import weights_file

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("v2", [0.1538, -0.1606, -1.1096, -0.1184, 0.4342, 0.7051, -0.0009, -0.4568]),
        ("v3", [0.1933, 0.3595, 0.0016, 0.0719]),
    ],
)
def test_a_stored_encoder_gives_the_same_features(version, expected):
    encoder = resolve_encoder(STORED / version / "encoder.slidelight-encoder")
    tile = (torch.arange(32 * 32 * 3) % 251).to(torch.uint8).reshape(1, 32, 32, 3)
    features = build_network(encoder, weights_file(encoder))(tile)[0].tolist()
    assert features == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_encoder_is_written_in_the_oldest_version_that_holds_it(version):
    path = STORED / f"v{version}" / "encoder.slidelight-encoder"
    with safe_open(path, "numpy") as file:
        assert json.loads(file.metadata()[HEADER_KEY])["version"] == version
        assert encoder_file_bytes(About.of(resolve_encoder(path)), file.get_tensors()) == path.read_bytes()


def test_a_stopped_pretraining_still_knows_its_design():
    text = "Options(img_size=224, features_only=None, out_indices=None, init_values=None, mlp_ratio=None)"
    assert repr(Options(img_size=224)) == text != repr(Options(img_size=224, depth=2))
