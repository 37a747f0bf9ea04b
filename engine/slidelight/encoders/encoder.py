"""What there is to know about an encoder without loading it."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from slidelight.tiling.spec import TileSpec

Share = Annotated[float, Field(ge=0, le=1)]
Deviation = Annotated[float, Field(ge=1 / 256, le=1)]
Side = Annotated[int, Field(ge=28, le=1036)]
SHAPE_OPTIONS = frozenset({"patch_size", "depth", "embed_dim", "num_heads", "reg_tokens", "no_embed_class"})
"""The options that change a transformer's shape. Version 1 of the encoder file has none of them."""
MODULE = "module"
"""The architecture of a user's torch module, whose file holds its steps too. It needs version 3."""


class Options(BaseModel, frozen=True, extra="forbid"):
    """The timm options that a design may set. None touches the disk or the network."""

    img_size: Side | None = None
    features_only: bool | None = None
    out_indices: tuple[Annotated[int, Field(ge=0, le=8)]] | None = None
    init_values: Share | None = None
    mlp_ratio: Annotated[float, Field(ge=1, le=8)] | None = None
    patch_size: Annotated[int, Field(ge=8, le=64)] | None = None
    depth: Annotated[int, Field(ge=1, le=64)] | None = None
    embed_dim: Annotated[int, Field(ge=8, le=4096)] | None = None
    num_heads: Annotated[int, Field(ge=1, le=64)] | None = None
    reg_tokens: Annotated[int, Field(ge=0, le=64)] | None = None
    no_embed_class: bool | None = None
    """The class and register tokens have no position embedding."""

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """A stopped pretraining knows its checkpoint by this text, so a shape option is in it only when set."""
        return ((name, value) for name, value in self if value is not None or name not in SHAPE_OPTIONS)


class Design(BaseModel, frozen=True, extra="forbid"):
    """How to build the network, and what to feed it. It can come from a colleague's file, so each field is bounded."""

    architecture: Annotated[str, Field(pattern=r"^[a-z0-9_]{1,80}$")]
    """A timm model name, or `MODULE`."""
    width: Annotated[int, Field(ge=1, le=16_384)]
    """The number of features of one tile."""
    input_px: Side | None = None
    """For a network that takes one size only. The others see each tile at its own size."""
    options: Options = Options()
    instance_norm: bool = False
    swiglu: bool = False
    pooling: Literal["own", "class+mean"] = "own"
    """The architecture's own, or a transformer's class token followed by the mean of its patches."""
    mean: tuple[Share, Share, Share] = (0.485, 0.456, 0.406)
    deviation: tuple[Deviation, Deviation, Deviation] = (0.229, 0.224, 0.225)


class ModuleInput(NamedTuple):
    """What a torch module takes, where its user says."""

    side_px: int | None = None
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None


class Download(BaseModel, frozen=True, extra="forbid"):
    """A file in a Hugging Face `repository`, or in the folder at `address`."""

    repository: str = ""
    revision: str = "main"
    address: str = ""
    filename: str = "model.safetensors"
    megabytes: int
    gated: bool = False
    """The publisher has to let the user in first."""

    @property
    def size(self) -> str:
        return f"{self.megabytes} MB" if self.megabytes < 1000 else f"{self.megabytes / 1000:.1f} GB"

    @property
    def url(self) -> str:
        folder = self.address or f"https://huggingface.co/{self.repository}/resolve/{self.revision}"
        return f"{folder}/{self.filename}"


class CatalogueEntry(BaseModel, frozen=True, extra="forbid"):
    """An encoder as it is offered, perhaps before its weights are here."""

    id: str
    sha256: str | None = None
    """Only for weights that Slidelight has been run with."""
    title: str
    licence: str
    commercial: bool | None = None
    """Whether the licence allows commercial use, where that is known."""
    design: Design
    gigamacs: float | None = None
    """Billions of multiply-adds for a tile of 224 pixels."""
    rank: int | None = Field(default=None, repr=False)
    """A pathology encoder's place in published benchmarks, where 1 is the best."""
    bundled: bool = Field(default=False, repr=False)
    """The packaged application holds its weights."""
    download: Download | None = None
    """None for one of the user's own encoders."""

    @property
    def licence_text(self) -> str:
        unsaid = self.commercial is False and "non-commercial" not in self.licence
        return self.licence + (" (non-commercial)" if unsaid else "")


class Encoder(CatalogueEntry, frozen=True):
    sha256: str
    """Of the weights file. It is what ties features and models to the encoder."""
    seen_fingerprints: tuple[str, ...] = ()
    """The slides that it was trained on here."""
    labelled_fingerprints: tuple[str, ...] = ()
    """Those of them whose labels it learnt too."""
    tiles: TileSpec | None = None
    """The tiles that it was trained on here, which are its default."""


Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]
"""The encoder's arithmetic. "auto" is 16-bit where the hardware has it. "int8" runs on the CPU."""
