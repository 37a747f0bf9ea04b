"""The tasks that Slidelight has. A new one joins these unions, and mypy then lists the panels that have to show it."""

from typing import Annotated, Literal

from pydantic import Field

from slidelight.tasks.classification.metrics import ClassificationBreakdown
from slidelight.tasks.classification.task import Classification
from slidelight.tasks.numeric.metrics import OrdinalBreakdown, RegressionBreakdown
from slidelight.tasks.numeric.ordinal import Ordinal
from slidelight.tasks.numeric.regression import Regression
from slidelight.tasks.survival.metrics import SurvivalBreakdown
from slidelight.tasks.survival.task import Survival

TaskName = Literal["classification", "survival", "regression", "ordinal"]
AnyTask = Annotated[Classification | Survival | Regression | Ordinal, Field(discriminator="kind")]
AnyBreakdown = ClassificationBreakdown | SurvivalBreakdown | RegressionBreakdown | OrdinalBreakdown
