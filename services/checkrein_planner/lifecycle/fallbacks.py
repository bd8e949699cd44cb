"""Which model a run thinks with once its own has failed. It keeps to a fallback for as long as that one answers."""

from checkrein.config.schema import Config
from checkrein.shell.brakes import Brakes
from checkrein.shell.step import Step
from checkrein_planner.state import StoredRun


def fall_back(config: Config, step: Step, run: StoredRun, cause: str) -> bool:
    """Move the run to the next of its own model's fallbacks. False if none is left."""
    own = run.first_model()
    names = config.models[own[0]].fallbacks if own[0] in config.models else []
    left = names[names.index(run.model) + 1 :] if run.model in names else names
    if not left:
        return False
    step.record(run, "model.fell_back", model=run.model, to=left[0], cause=cause)
    _switch(run, left[0], config.models[left[0]].model, own)
    return True


def pass_open_breakers(config: Config, brakes: Brakes, run: StoredRun) -> None:
    """A run with a fallback does not wait for a model that is known to be down."""
    while config.models[run.model].fallbacks or run.own_model:
        if run.model_slots or not brakes.is_open(f"model:{run.model}", run.subject.tenant):
            return
        if not fall_back(config, brakes.step, run, "Its breaker is open."):
            return


def start_over(run: StoredRun) -> None:
    """Every model has failed. If the run is resumed, its own has the first try again."""
    if run.own_model:
        _switch(run, *run.own_model, None)


def _switch(run: StoredRun, model: str, model_name: str, own: tuple[str, str] | None) -> None:
    """What was learnt about one model's window says nothing of the next one's."""
    run.model, run.model_name, run.own_model = model, model_name, own
    run.failures, run.is_compact, run.refused_bytes = 0, False, None
