"""Every migration of a saved analysis: an earlier release's file keeps the model and the comparisons that it had."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..design.model import Settled
from ..design.plan import Keys
from ..errors import InputError

if TYPE_CHECKING:
    from .study import Study

FORMAT = 2  # of the analysis file
FORMAT_1_DEFAULTS = {
    "missing": "complete",
    "confounder_shape": "linear",
    "cluster_means": False,
    "dispersion": "binomial",
    "undeclared_groups": "ignore",
}
# With any of these, format 1 fitted nearly separated data by maximum likelihood.
FORMAT_1_ML_CHOICES = {"missing": "impute", "dispersion": "quasi"}
FORMAT_1_ML_KEYS = ("strata", "random_intercept")


def migrate_keys(keys: Keys) -> Keys:
    """Return the keys of an analysis file in the current format. A file with no `format` is in it already.

    The keys are not validated yet, so a value of the wrong type is passed on for validation to name.
    """
    if type(version := keys.get("format")) is not int:
        return keys
    if version > FORMAT:
        problem = f"The analysis has format {version}, and this release reads formats up to {FORMAT}."
        raise InputError("invalid", problem, "Open it in a later release of Oddsboard.")
    return _migrate_format_1(keys) if version == 1 else keys


def _migrate_format_1(keys: Keys) -> Keys:
    """Its defaults become explicit choices, in the main analysis and where a sensitivity analysis reset them."""
    migrated = FORMAT_1_DEFAULTS | keys | {"format": FORMAT}
    variants = [keys]
    if isinstance(sensitivity := keys.get("sensitivity"), list) and all(isinstance(item, dict) for item in sensitivity):
        variants += sensitivity
        migrated["sensitivity"] = [
            {key: FORMAT_1_DEFAULTS.get(key) if value is None else value for key, value in variant.items()}
            for variant in sensitivity
        ]
    if any(map(_lacked_firth, variants)):
        migrated.setdefault("near_separation", "ml")
    return migrated


def _lacked_firth(keys: Mapping[str, Any]) -> bool:
    has_choice = any(keys.get(key) == value for key, value in FORMAT_1_ML_CHOICES.items())
    return has_choice or any(keys.get(key) for key in FORMAT_1_ML_KEYS)


def migrate_release_0_1[SavedStudy: Study](study: SavedStudy) -> SavedStudy:
    """Release 0.1 took reference levels and knots from the model's own rows, and did not record them."""
    if study.model.settled or not study.provenance or study.provenance.versions.get("oddsboard") != "0.1.0":
        return study
    settled = {
        name: Settled(reference=_saved_reference(study, name), on_model_rows=True) for name in study.model.predictors
    }
    return study.changed(settled=settled)


def _saved_reference(study: Study, name: str) -> str | None:
    """From the label of a saved estimate, such as “Race: Black vs White, if Smoker = No”."""
    title = study.data.options(name).label or name
    for label in study.provenance.estimates if study.provenance else ():
        if label.startswith(f"{title}: ") and " vs " in label:
            return label.partition(", if ")[0].rpartition(" vs ")[2]
    return None
