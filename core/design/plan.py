"""Every choice that decides a fit. It is saved, and changed, by the flat keys of docs/analysis-file.md."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self

from ..data.prepare import Preparation, new_columns
from ..data.steps.join import Join
from ..data.steps.order import Order
from ..data.steps.replace import Replace
from ..data.words import as_text, spelling_key
from ..errors import Fix, InputError
from ..values import Value, checking
from .further import Further, Sensitivity
from .model import Entry, Model
from .question import Question

Keys = dict[str, Any]
NAMING_A_COLUMN = ("exposure", "cluster", "random_intercept", "centres", "strata", "weights", "sampling_strata")


class Plan(Value):
    data: Preparation = Preparation()
    question: Question = Question()
    model: Model = Model()
    further: Further = Further()

    @classmethod
    def from_keys(cls, keys: Keys, source: str | None = None, spelling: Callable[[str], str] | None = None) -> Self:
        """`source` names the file that the keys came from. `spelling` gives the data's own form of a column's name."""
        with checking(source, cls._key_of):
            plan = cls.model_validate_json(json.dumps(cls._parts(dict(keys))), context=spelling)
        if rows := plan.question.validation_rows:
            return plan.model_copy(update={"data": plan.data.with_validation_rows(rows.exclusion)})
        return plan

    @classmethod
    def _parts(cls, keys: Keys) -> Keys:
        """The keys, sorted into the fields. An unknown one stays with the data, which refuse it."""
        parts = (Question, Model, Further)
        question, model, further = (take(keys, set(part.model_fields) - {"columns"}) for part in parts)
        if isinstance(centres := question.get("centres"), str) and isinstance(keys.get("columns", {}), dict):
            keys["columns"] = merged(keys.get("columns", {}), {centres: {"type": "category"}})
        if isinstance(keys.get("columns"), dict):
            cleaning = {name: dict(each) if isinstance(each, dict) else each for name, each in keys["columns"].items()}
            entries = {
                name: take(each, Entry.model_fields) for name, each in cleaning.items() if isinstance(each, dict)
            }
            model["columns"] = {name: entry for name, entry in entries.items() if entry}
            keys["columns"] = {name: options for name, options in cleaning.items() if options != {}}
        return {"data": keys, "question": question, "model": model, "further": further}

    @staticmethod
    def _key_of(place: Sequence[Any]) -> Sequence[Any]:
        return place[1:]

    def to_keys(self) -> Keys:
        """Without those at their defaults."""
        parts = (self.data, self.question, self.model, self.further)
        data, question, model, further = (each.model_dump(mode="json", exclude_defaults=True) for each in parts)
        data.pop("validation_rows", None)
        return merged({**data, **question}, model) | further

    def changed(self, **changes: Any) -> Self:
        """A validated copy. Nested keys merge, and None puts a key back to its default (RFC 7386)."""
        keys = merged(self.to_keys(), changes)
        if "predictors" in changes and "interactions" not in changes:
            staying = keys["predictors"] if isinstance(keys.get("predictors"), list | tuple) else ()
            keys["interactions"] = [pair for pair in self.model.interactions if all(name in staying for name in pair)]
        return self.from_keys(keys)

    def varied(self, analysis: Sensitivity) -> Plan:
        """The plan of a sensitivity analysis."""
        keys = {**analysis.changes(self.model), "steps": [*self.data.steps, *analysis.steps]}
        main = Plan(data=self.data, question=self.question, model=self.model)
        return main.changed(**keys)

    def fixed(self, fix: Fix) -> Self:
        if fix.step is None:
            plan = self.changed(**fix.changes)
            # A column that becomes part of the outcome is a predictor no longer.
            taken = set(plan.question.outcome_columns).difference(self.question.outcome_columns)
            others = [name for name in plan.model.predictors if name not in taken]
            return plan if len(others) == len(plan.model.predictors) else plan.changed(predictors=others)
        return self.changed(**fix.changes).with_step(fix.step)

    def up_to(self, step_at: int) -> Self:
        """Without that step and those after it, for looking at the data as they are there."""
        steps = self.data.steps[:step_at]
        # The options of a column that is not made yet would be taken for a misspelling.
        is_whole = not any(isinstance(step, Join) for step in self.data.steps[step_at:])
        unmade = new_columns(self.data.steps[step_at:])
        columns = {name: each for name, each in self.data.columns.items() if is_whole and name not in unmade}
        return self.model_copy(update={"data": self.data.model_copy(update={"steps": steps, "columns": columns})})

    def with_step(self, keys: Mapping[str, Any]) -> Self:
        """A reference level that is merged or renamed stays the reference, under its new name."""
        (step,) = self.changed(steps=[dict(keys)]).data.steps
        changes: Keys = {"steps": [each.model_dump(mode="json") for each in self.data.adding(step)]}
        if isinstance(step, Replace):
            becomes = {spelling_key(old): new for old, new in step.values.items()}
            for key, entry in (
                ("columns", self.model.entry(step.column)),
                ("settled", self.model.settled.get(step.column)),
            ):
                if entry and entry.reference is not None and (old := spelling_key(as_text(entry.reference))) in becomes:
                    new = becomes[old]
                    changes[key] = {step.column: {"reference": None if new is None else as_text(new)}}
        return self.changed(**changes)

    @property
    def required(self) -> list[str]:
        """The columns that a row must have. A selected model keeps the rows on which it was chosen."""
        question, model = self.question, self.model
        design = (*question.grouping, *question.survey_columns, *filter(None, [question.centres]))
        return list(dict.fromkeys([*question.outcome_columns, *model.predictors, *model.candidate_predictors, *design]))

    @property
    def described(self) -> list[str]:
        """The columns that have options."""
        return list({**self.data.columns, **self.model.columns})

    def names_reference(self, column: str) -> bool:
        """Whether the user has chosen a column's reference level, by name or by putting its levels in order."""
        ordered = any(isinstance(step, Order) and step.column == column for step in self.data.steps)
        return ordered or self.model.entry(column).reference is not None

    def spelled_as(self, columns: Collection[str]) -> Self:
        """With each name as a file has it, so that “Age” in one key and “age” in another are one column."""
        known = {*columns, *new_columns(self.data.steps)}
        keys = Counter(map(spelling_key, known))
        by_key = {spelling_key(name): name for name in known if keys[spelling_key(name)] == 1}

        def spelled(name: str) -> str:
            return name if name in known else by_key.get(spelling_key(name), name)

        if twice := [name for name, times in Counter(map(spelled, self.described)).items() if times > 1]:
            raise InputError(
                "invalid", f"The analysis describes “{twice[0]}” twice, in two spellings.", "Join the two."
            )
        return self.from_keys(self.to_keys(), "the analysis", spelled)

    def renaming(self, old: str, new: str) -> Keys:
        """The changes that put one name in place of another, wherever it stands."""
        keys = self.from_keys(self.to_keys(), None, lambda name: new if name == old else name).to_keys()
        return keys | {key: {**keys[key], old: None} for key in ("columns", "settled") if key in keys}

    def without(self, gone: Collection[str], step_at: int | None = None) -> Keys:
        """The changes that take out some columns, and one step, with whatever was made from them."""
        lost, steps, question = set(gone), [], self.question
        for at, step in enumerate(self.data.steps):
            if at != step_at and lost.isdisjoint(step.inputs):
                steps.append(step.model_dump(mode="json"))
            else:
                lost |= new_columns([step])
        whole: dict[str, Any] = {
            "outcome": question.outcome_columns,
            **{key: [getattr(question, key)] for key in NAMING_A_COLUMN},
            "validation_rows": question.validation_rows and [question.validation_rows.column],
        }
        search = self.model.selected_from
        return {
            **({"selected_from": search.drop_candidates(lost)} if search else {}),
            **self.further.without(lost),
            "steps": steps,
            "columns": dict.fromkeys(lost),
            "settled": dict.fromkeys(lost),
            "predictors": [name for name in self.model.predictors if name not in lost],
            **{key: None for key, names in whole.items() if names and lost & set(names)},
        }


def take(keys: Keys, names: Collection[str]) -> Keys:
    """Removes those of the names that are there, and returns them."""
    return {name: keys.pop(name) for name in list(keys) if name in names}


def merged(old: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    keys = dict(old)
    for key, value in changes.items():
        if value is None:
            keys.pop(key, None)
        elif isinstance(value, Value):
            keys[key] = value.model_dump(mode="json")
        elif isinstance(value, list | tuple):
            keys[key] = [each.model_dump(mode="json") if isinstance(each, Value) else each for each in value]
        else:
            inner = keys[key] if isinstance(keys.get(key), dict) else {}
            keys[key] = merged(inner, value) if isinstance(value, Mapping) else value
    return keys
