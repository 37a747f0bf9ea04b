"""Survival, numbers, grades and covariates, as tables really hold them."""

import pytest

from slidelight.cohorts.columns import AmbiguousTableError
from slidelight.cohorts.covariates import covariates_of
from slidelight.cohorts.grades import in_order
from slidelight.cohorts.labelling import Labelling, read_cohort
from slidelight.core.errors import SlidelightError
from support.cohorts import labels_of, messages, touch

TIMES = ["10", "20", "30", "40"]


@pytest.fixture
def read(tmp_path):
    def read(cells, separator=",", **labelling):
        names = [f"s{number}" for number in range(len(next(iter(cells.values()))))]
        touch(tmp_path / "slides", *(f"{name}.h5" for name in names))
        rows = [("slide", *cells), *zip(names, *cells.values(), strict=True)]
        (tmp_path / "t.csv").write_text("\n".join(separator.join(row) for row in rows), "utf-8")
        return read_cohort(tmp_path / "slides", Labelling(tmp_path / "t.csv", **labelling))

    return read


def survival(read, heading, events, times=TIMES, role="event", **labelling):
    return read({"days": times, heading: events}, columns={"time": "days", role: heading}, **labelling)


@pytest.mark.parametrize(
    ("heading", "role", "event", "censored"),
    [
        ("died", "event", "1", "0"),
        ("died", "event", "1.0", "0.0"),
        ("event", "event", "TRUE", "False"),
        ("relapse", "event", " Yes", "no "),
        ("vital_status", "event", "Dead", "Alive"),
        ("OS_STATUS", "event", "1:DECEASED", "0:LIVING"),
        ("DFS_STATUS", "event", "1:Recurred/Progressed", "0:DiseaseFree"),
        ("outcome", "event", "recurrence", "no recurrence"),
        ("censorship", "censored", "0", "1"),
        ("vital_status", "censored", "Dead", "Alive"),
    ],
)
def test_the_event_is_read_as_it_is_written(read, heading, role, event, censored):
    cohort = survival(read, heading, [event, censored] * 2, role=role)
    assert list(labels_of(cohort).values()) == ["10", "20+", "30", "40+"]
    assert f'The event is "{event.strip()}" in "{heading}"' in cohort.task.description


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("status", ["2", "1"]),
        ("censored", ["0", "1"]),
        ("alive", ["0", "1"]),
        ("survived", ["0", "1"]),
        ("relapse free", ["no", "yes"]),
    ],
)
def test_an_event_that_could_be_either_value_is_asked_for(read, heading, cells):
    with pytest.raises(AmbiguousTableError, match=f'"{heading}".*is the event'):
        survival(read, heading, cells * 2)
    assert labels_of(survival(read, heading, cells * 2, event_values=(cells[0],)))["s1"] == "20+"


@pytest.mark.parametrize(
    ("times", "events", "message"),
    [
        (["10", "-3", "30", "40"], "1010", r't.csv: "days" has a negative time in row 3 \(s1: -3\)'),
        (["10", "20", "3 years", "40"], "1010", r'"days" has text that is no number in row 4 \(s2: 3 years\)'),
        (["10", "20", "inf", "40"], "1010", r'"days" has text that is no number in row 4'),
        (TIMES, "0000", r'"died" has no event in rows 2 \(s0: 0\)'),
        (["7"] * 4, "1010", r'"days" has the same value in rows 2 .*constant'),
        (["870", "1.031", "300", "2.768"], "1010", r'"days" has a point in rows 3 .*thousands'),
        (["10", "", "30", ""], "1010", r'"days" has no value in rows 3 .*all the patients without the event'),
        (TIMES, ["yes", ""] * 2, r'"died" has no value in rows 3 .*All the others had the event'),
        (["NA"] * 4, "1010", r'"days" has no value in rows 2'),
    ],
)
def test_survival_that_cannot_be_learnt_names_the_column_and_the_rows(read, times, events, message):
    with pytest.raises(SlidelightError, match=message):
        survival(read, "died", list(events), times)


def test_a_missing_time_or_event_is_named_and_left_out(read):
    cohort = survival(read, "died", ["1", "0", "", "1", "0"], ["0", "[Not Available]", "30", "40", "50"])
    assert labels_of(cohort) == {"s0": "0", "s3": "40", "s4": "50+"}
    assert '"days" has no value in row 3 (s1: [Not Available])' in messages(cohort)
    assert '"died" has no value in row 4 (s2)' in messages(cohort)


def test_a_limit_is_named_and_taken_as_its_value(read):
    cohort = read({"amount": ["<1", "5", "20"]}, columns={"label": "amount"}, task="regression")
    assert (labels_of(cohort)["s0"], '"amount" has a limit in row 2' in messages(cohort)) == ("1", True)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0,5", "1,25", "2"], [0.5, 1.25, 2]),
        (["50%", "12.5 %", "0%"], [50, 12.5, 0]),
        (["1,200.5", "3", "−4"], [1200.5, 3, -4]),
        (["1e-3", " 2 ", "+3"], [0.001, 2, 3]),
    ],
)
def test_numbers_are_read_as_spreadsheets_write_them(read, cells, values):
    cohort = read({"amount": cells}, ";", columns={"label": "amount"}, task="regression")
    assert list(map(float, labels_of(cohort).values())) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "5.0", "5"], "the same value in rows 2"),
        (["1,200", "3,400", "5,900"], "decimals or thousands"),
        (["50%", "0.4", "20%"], r"a fraction in row 3 \(s1: 0.4\)"),
        (["1-5", "5", "20"], r"no number in row 2 \(s0: 1-5\)"),
    ],
)
def test_numbers_that_could_be_misread_are_refused(read, cells, message):
    with pytest.raises(SlidelightError, match=f'"amount" has .*{message}'):
        read({"amount": cells}, ";", columns={"label": "amount"}, task="regression")


@pytest.mark.parametrize(
    "order",
    [
        "G1|G2|G3",
        "2|9|10",
        "Stage I|Stage IIA|Stage IIB|Stage IV",
        "benign|3+3|3+4|4+3|4+4",
        "0|1+|2+|3+",
        "low grade|intermediate|High-grade",
        "well differentiated|moderately differentiated|poorly differentiated",
        "Normal|Benign|InSitu|Invasive",
        "negative|itc|micro|macro",
        "<1%|1-49%|≥50%",
    ],
)
def test_grades_are_put_in_order(order):
    assert in_order(sorted(order.split("|"), reverse=True)) == tuple(order.split("|"))


def test_an_order_that_names_do_not_show_is_asked_for_and_gx_is_no_grade(read):
    with pytest.raises(SlidelightError, match="--order"):
        read({"grade": ["red", "amber", "green"]}, task="ordinal")
    assert read({"grade": ["red", "amber", "green"]}, order=("Green", "amber", "red")).classes[0] == "green"
    assert read({"grade": ["G3", "GX", "G1", "G2"]}, task="ordinal").classes == ("G1", "G2", "G3")


def test_covariates_are_numbers_or_categories_and_keep_no_rare_value(read):
    ages, sexes = [*map(str, range(40, 78)), "", "25000"], [*["F", "m", "M"] * 13, "unique"]
    cohort = read({"label": list("ab" * 20), "Age": ages, "sex": sexes}, covariates=("age", "sex"))
    age, sex = covariates_of(cohort.covariates, cohort.samples)
    assert (age.name, age.centres, sex.levels) == ("Age", (58.5,), ("f", "m"))
    assert '"Age" is missing, rare or far out of range for 2 slides' in messages(cohort)


@pytest.mark.parametrize(
    ("name", "message"),
    [("label", "cannot also be a covariate"), ("stage", "stage"), ("same", "cannot be learnt"), ("age", r"s0 \(old\)")],
)
def test_a_column_that_cannot_be_a_covariate_is_named(read, name, message):
    columns = {"label": list("ab" * 10), "same": ["x"] * 20, "age": ["old", *map(str, range(50, 69))]}
    with pytest.raises(SlidelightError, match=message):
        read(columns, covariates=(name,))


@pytest.mark.parametrize("named", ["days_to_death", "days_to_last_follow_up"])
def test_a_follow_up_in_two_columns_is_one_time(read, named):
    cells = {
        "days_to_death": ["10", "'--", "30", "'--"],
        "days_to_last_follow_up": ["5", "20", "'--", "40"],
        "vital_status": ["Dead", "Alive"] * 2,
    }
    cohort = read(cells, columns={"time": named})
    assert list(labels_of(cohort).values()) == ["10", "20+", "30", "40+"]
    assert 'from "days_to_last_follow_up" for the others' in cohort.problems[0].message


def test_commas_that_group_thousands_keep_a_covariate_in_order(read):
    cells = {"days": TIMES, "died": list("1010"), "ldh": ["300", "950", "1,200", "1,550"]}
    cohort = read(cells, ";", columns={"time": "days"}, covariates=("ldh",))
    (ldh,) = covariates_of(["ldh"], cohort.samples)
    assert ldh.centres == (1000,)
    assert ldh.encoded({"ldh": "1,000"}) == [0]


def test_each_column_is_shown_with_its_own_values(read):
    examples = survival(read, "died", list("1010")).columns.examples
    assert examples == {"slide": "s0, s1, s2", "days": "10, 20, 30", "died": "1, 0"}
