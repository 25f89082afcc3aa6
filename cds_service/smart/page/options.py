"""The dose options as the page lays them out, so that one can be picked and checked."""

from dataclasses import dataclass, replace

from cds_service.account.treatment import options_for
from cds_service.advice.model import DrugOption, Line, Prescribing
from cds_service.smart.page.regimen import Regimen
from cds_service.smart.page.state import State


@dataclass(frozen=True)
class Pick:
    drug: str
    text: str
    regimen: Regimen
    is_chosen: bool


@dataclass(frozen=True)
class Options:
    prescribing: Prescribing
    picks: list[Pick]
    others: list[Line]
    """The drugs to avoid, and those whose dose is not yet known."""


def options(state: State) -> Options | None:
    if not (prescribing := options_for(state.assessment)):
        return None
    dosed = [each for each in prescribing.options if each.choice == "dose"]
    rest = replace(prescribing, options=tuple(o for o in prescribing.options if o not in dosed))
    return Options(prescribing, [_pick(state, each) for each in dosed], rest.lines)


def _pick(state: State, option: DrugOption) -> Pick:
    regimen = Regimen(option.drug, option.each_mg, int(option.per_day or 0) or None)
    return Pick(option.drug.capitalize(), option.text, regimen, regimen == state.entered.regimen)
