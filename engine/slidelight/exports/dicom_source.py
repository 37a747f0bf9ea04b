"""The slide that a DICOM export describes: where its pixels lie on the glass, and what the export may say of it."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.uid import VLWholeSlideMicroscopyImageStorage
from pydicom.valuerep import DSfloat

from slidelight.exports.export_input import ExportInput
from slidelight.exports.options import ExportOptions, UnexportableError
from slidelight.slides.dicom.instance import item, number

AS_DISPLAYED = (1, 0, 0, 0, 1, 0)
"""The orientation of a slide that states none: X runs to the right of its image, and Y down."""
IDENTIFIERS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID")
BLANK_UNLESS_ASKED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
REFERENCES = ("SourceImageSequence", "ReferencedImageSequence", "ReferencedSeriesSequence")


def dataset(**values: Any) -> Dataset:
    made = Dataset()
    for keyword, value in values.items():
        setattr(made, keyword, value)
    return made


def decimals(values: Sequence[float]) -> list[DSfloat]:
    """Return numbers in the 16 characters that DICOM allows each."""
    return [DSfloat(float(value), auto_format=True) for value in values]


@dataclass(frozen=True)
class DicomSource:
    images: Sequence[Any]
    """What highdicom is given as the source. They are made afresh, since it would copy a real header's names."""
    is_referred_to: bool
    patient: Any | None
    """The header whose patient, study and specimen the user asked to copy."""

    @classmethod
    def of(cls, subject: ExportInput, options: ExportOptions) -> "DicomSource":
        regions = subject.dicom_headers() if subject.dicom_headers else []
        if options.patient_fields and not regions:
            raise UnexportableError("it is not a DICOM slide, so it has no patient fields to copy.")
        if len(regions) > 1 and not options.anonymous:
            raise UnexportableError(
                "it has several scanned regions, which Slidelight lays side by side, so a DICOM viewer would misplace "
                "the export. An anonymous export works, as it does not refer to the slide."
            )
        first = regions[0][0] if len(regions) == 1 else Dataset()
        headers = regions[0] if regions and not options.anonymous else []
        area, seed = subject.area(None), subject.name if options.anonymous else subject.fingerprint
        geometry = _geometry(first, subject.mpp, (round(area.right), round(area.bottom)))
        images = [
            dataset(
                **geometry,
                **dict.fromkeys(BLANK_UNLESS_ASKED, ""),
                **{name: header.get(name) or _uid_from(f"{seed} {name}") for name in IDENTIFIERS},
            )
            for header in headers or [Dataset()]
        ]
        return cls(images, bool(headers), first if options.patient_fields else None)

    @property
    def spacing_mm(self) -> NDArray[np.float64]:
        """Between rows, and between columns."""
        return np.array(item(self.images[0], "SharedFunctionalGroupsSequence", "PixelMeasuresSequence").PixelSpacing)

    def on_glass(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """From level-0 x and y to the slide's X, Y and Z. DICOM places the first pixel by its middle."""
        transformer = hd.spatial.ImageToReferenceTransformer.for_image(self.images[0], for_total_pixel_matrix=True)
        return np.asarray(transformer(points))

    def finish(self, made: hd.SOPClass) -> None:
        """Give an object the patient fields that were asked for, and no reference to an image that does not exist."""
        if self.patient is not None:
            self.patient.decode()  # Out of its own character set.
            made.copy_patient_and_study_information(self.patient)
            if self.patient.get("ContainerIdentifier"):
                made.copy_specimen_information(self.patient)
        if made.get("ContainerIdentifier"):  # Scanners leave out what DICOM wants stated as unknown.
            made.setdefault("IssuerOfTheContainerIdentifierSequence", [])
            made.setdefault("ContainerTypeCodeSequence", [])
            for specimen in made.get("SpecimenDescriptionSequence") or ():
                specimen.setdefault("IssuerOfTheSpecimenIdentifierSequence", [])
                specimen.setdefault("SpecimenPreparationSequence", [])
        elif made.Modality == "ANN":
            made.Laterality = ""
        if not self.is_referred_to:
            for name in REFERENCES:
                made.pop(name, None)


def _geometry(header: Any, mpp: float | None, size: tuple[int, int]) -> dict[str, Any]:
    stated = item(header, "SharedFunctionalGroupsSequence", "PixelMeasuresSequence").get("PixelSpacing")
    if not (np.shape(stated) == (2,) and all(stated)):
        if not mpp:
            raise UnexportableError("its scale is unknown, and DICOM needs one. Give its microns per pixel.")
        stated = [mpp / 1000] * 2
    spacing, origin = decimals(stated), item(header, "TotalPixelMatrixOriginSequence")
    names = [f"{axis}OffsetInSlideCoordinateSystem" for axis in "XYZ"]
    measures = dataset(PixelSpacing=spacing, SliceThickness=decimals([min(spacing)])[0])
    return {
        "SOPClassUID": VLWholeSlideMicroscopyImageStorage,
        "Modality": "SM",
        "PositionReferenceIndicator": "SLIDE_CORNER",
        "ImageOrientationSlide": decimals(header.get("ImageOrientationSlide") or AS_DISPLAYED),
        "TotalPixelMatrixOriginSequence": [dataset(**{name: decimals([number(origin, name)])[0] for name in names})],
        "SharedFunctionalGroupsSequence": [dataset(PixelMeasuresSequence=[measures])],
        "DimensionOrganizationType": "TILED_FULL",
        "TotalPixelMatrixColumns": size[0],
        "TotalPixelMatrixRows": size[1],
        "Columns": 1,
        "Rows": 1,
        "NumberOfFrames": 1,
    }


def _uid_from(text: str) -> str:
    """The same slide's exports get the same study and frame of reference, so that a viewer shows them together."""
    return hd.UID.from_uuid(str(uuid.uuid5(uuid.NAMESPACE_OID, text)))
