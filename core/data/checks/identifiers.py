"""Columns that tell patients apart: names and record numbers."""

import re

import numpy as np
import pandas as pd

from ...common import remembered
from ..dataset import Column

ID_NAME = re.compile(
    r"(^|[^a-z])(id|mrn|nhs|ssn|patid|ptid|pid|usubjid|subjid|caseid|seqn|uhid|uhn)($|[^a-z])|(record|patient|subject|case|study"
    r"|participant|(?<![a-z])(pat|pt|fall|chart))(en)?[ _.-]*(#|(id|no|nr|num|number|nummer)\b)"
    r"|^(patient|subject|participant)$"
)
PERSON_NAME = re.compile(
    r"(^|[^a-z])((sur|first|last|full|vor|nach)?name|nom|prénom|nombre|initials|e-?mail)($|[^a-z])"
)
HOSPITAL_NUMBER = re.compile(r"(hosp(ital)?|unit|admission|episode)[ _.-]*(#|id|no\.?|nr|num|number)")
# The IDs of these are meant to be shared by several patients.
GROUP_NAME = re.compile(
    r"(^|[^a-z])(site|hosp|cent(re|er)|clinic|ward|practice|facility|surgeon|doctor|physician|provider|school|village"
    r"|region|cluster|family|household|pair|match|set|strat|group|batch|trial)"
)


def _title(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()


def names_an_id(name: str) -> bool:
    return bool(ID_NAME.search(_title(name)))


def names_a_group(name: str) -> bool:
    return bool(GROUP_NAME.search(_title(name)))


@remembered
def is_hospital_number(column: Column) -> bool:
    """“Hospital no” numbers either the hospitals or their patients, and how seldom it repeats says which."""
    if not HOSPITAL_NUMBER.fullmatch(_title(column.name)):
        return False
    sample = column.values[column.present][:5000]
    return len(pd.unique(sample)) > max(20, 0.7 * len(sample))


@remembered
def is_identifier(column: Column) -> bool:
    """A name or a record number: by its title, or because it counts the rows or is new text in each."""
    if is_hospital_number(column):
        return True
    sample = column.values[:5000]
    sample = sample[~np.isnan(sample)]
    if column.kind == "number" and not names_an_id(column.name):
        return len(sample) >= 20 and sample[0] in (0, 1) and bool((np.diff(sample) == 1).all())
    if column.kind == "date" or (distinct := len(pd.unique(sample))) < 10:
        return False
    if column.kind == "number":
        return not (sample % 1).any()
    is_named = names_an_id(column.name) or bool(PERSON_NAME.search(_title(column.name)))
    return is_named or (distinct >= 20 and distinct > 0.9 * len(sample))


def is_record_number(column: Column) -> bool:
    is_named = names_an_id(column.name) and not PERSON_NAME.search(column.name.lower())
    return (is_named and is_identifier(column)) or is_hospital_number(column)
