"""The stored tiles or strips of a TIFF page."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TiffPage

from slidelight.slides import codecs
from slidelight.slides.stored_tiles import Decoder, SharedFile, StoredTiles

JPEG2000 = {COMPRESSION.APERIO_JP2000_RGB, COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.JPEG2000}
RAW_BAND_ROWS = 64


class PageTiles(StoredTiles):
    def __init__(self, file: SharedFile, page: TiffPage) -> None:
        self.page = page
        self._dtype = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
        # Uncompressed pixels are often one huge strip, which can be read in bands.
        self._raw = page.is_final and not page.is_tiled
        self._decode_segment = page.decode
        block = page.tilewidth or page.imagewidth, RAW_BAND_ROWS if self._raw else page.tilelength or page.rowsperstrip
        super().__init__(file, (page.imagewidth, page.imagelength), block, page.dataoffsets, page.databytecounts)

    @property
    def expected_blocks(self) -> int:
        return 1 if self._raw else super().expected_blocks * self.page.shaped[0]

    @property
    def is_reducible(self) -> bool:
        page = self.page
        return (
            super().is_reducible
            and page.is_tiled
            and page.shape == (self.height, self.width, 3)
            and page.dtype == np.uint8
            and (page.compression == COMPRESSION.JPEG or page.compression in JPEG2000)
        )

    def reduced_decoder(self, reduction: int) -> Decoder:
        page = self.page
        if page.compression == COMPRESSION.JPEG:
            preamble = codecs.jpeg_preamble(page.jpegtables, rgb=page.photometric == PHOTOMETRIC.RGB)
            return lambda data, _: codecs.decode_jpeg(data, reduction, preamble)
        ycbcr = page.compression == COMPRESSION.APERIO_JP2000_YCBC
        if reduction == 1 and ycbcr:
            return lambda data, index: codecs.rgb_from_jpeg2000(self._decode_any(data, index), data)
        if reduction == 1:
            return self._decode_any
        return lambda data, _: codecs.decode_jpeg2000(data, reduction, ycbcr=ycbcr)

    def samples(self, column: int, row: int) -> NDArray[Any] | None:
        """Return one block as stored: [height, width, samples] of the page's own type."""
        sample_planes = range(self.page.shaped[0])
        if self._raw:
            return np.concatenate([self._band(row, plane) for plane in sample_planes], axis=-1)
        blocks = [self.block(column, row + plane * self.rows, self._decode_any) for plane in sample_planes]
        found = [block for block in blocks if block is not None]
        return np.concatenate(found, axis=-1) if len(found) == len(blocks) else None

    def _decode_any(self, data: bytes, index: int) -> NDArray[Any]:
        segment = self._decode_segment(data, index, jpegtables=self.page.jpegtables)[0]
        assert segment is not None
        return np.asarray(segment[0])

    def _band(self, row: int, sample_plane: int) -> NDArray[Any]:
        top, depth = row * self.block_height, self.page.shaped[-1]
        line = self.width * depth * self._dtype.itemsize
        rows = min(self.block_height, self.height - top)
        data = self.file.read(self.page.dataoffsets[0] + (sample_plane * self.height + top) * line, rows * line)
        return np.frombuffer(data, self._dtype).reshape(rows, self.width, depth)
