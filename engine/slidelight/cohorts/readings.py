"""One folder and its table, read for each of several endpoints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.cohorts.check import Check
from slidelight.cohorts.columns import AmbiguousTableError
from slidelight.cohorts.draft import Draft
from slidelight.cohorts.endpoints import Endpoint
from slidelight.cohorts.labelling import Labelling, read_cohort
from slidelight.cohorts.proposals import TableColumn, proposed, table_columns
from slidelight.cohorts.saved_edits import KeptEdits
from slidelight.core.errors import CohortError, SlidelightError, UsageError
from slidelight.tasks.kinds import AnyTask


@dataclass
class Reading:
    """The cohort of one endpoint, or why there is none."""

    endpoint: Endpoint
    drafts: list[Draft] = field(default_factory=list)
    """As the files have it, and then after each edit."""
    error: SlidelightError | None = None
    check: Check | None = None
    """None until every slide has been opened."""
    has_earlier_edits: bool = False
    """Whether changes from before the files were last read have been made again."""

    @property
    def draft(self) -> Draft | None:
        return self.drafts[-1] if self.drafts else None

    @property
    def can_undo(self) -> bool:
        return len(self.drafts) > 1

    @property
    def is_ready(self) -> bool:
        return bool(self.check and self.check.cohort.samples and not self.check.fatal)

    @property
    def needs_attention(self) -> bool:
        return bool(self.error or (self.check and not self.is_ready))

    def resume(self, kept: KeptEdits) -> None:
        if self.draft and (edited := kept.edited(self.draft)) != self.draft:
            self.drafts.append(edited)
            self.has_earlier_edits = True

    def take_patients(self, patients: Mapping[Source, str]) -> None:
        """Whose slide is whose does not depend on the endpoint, so what the user has said of it holds for each."""
        if self.draft and (own := {s: patients[s] for s in self.draft.labels if s in patients}) != self.draft.patients:
            self.drafts.append(replace(self.draft, patients=own))

    def undo(self) -> None:
        self.drafts.pop()
        self.has_earlier_edits &= self.can_undo


def read_endpoints(
    path: Path, labelling: Labelling, endpoints: Sequence[Endpoint], usual: AnyTask | None = None
) -> tuple[list[TableColumn], list[Reading]]:
    """With no `endpoints`, read the labels as those of a model's `usual` task, or else as the table suggests.

    There are no readings where the user has to choose among the columns.
    """
    columns = table_columns(path, labelling)
    if not endpoints:
        own = Endpoint(task=usual.kind) if usual else proposed(path, labelling, columns)
        endpoints = [own] if own else []
    return columns, [_read(path, labelling.like(usual) if usual else labelling, own, usual) for own in endpoints]


def _read(path: Path, labelling: Labelling, endpoint: Endpoint, usual: AnyTask | None) -> Reading:
    try:
        draft = Draft.of(read_cohort(path, endpoint.applied_to(labelling)))
    except (CohortError, UsageError) as error:
        columns = error.columns if isinstance(error, AmbiguousTableError) else None
        return Reading(endpoint.with_columns(columns), error=error)
    for name in usual.classes if usual else ():
        draft = draft.moved((), name)
    return Reading(endpoint.with_columns(draft.original.columns), [draft])
