"""The engine of docs/timing/seer.md."""

from ....spec.config import Config
from ...model import Input, Model, wire
from .attempt_table import AttemptTable
from .history import History
from .judge import Judge
from .predictor import Predictor


class Seer(Model):
    """Lets blocks start before their launch leads, and dispatches again those that fail."""

    sweep = Input()
    start = Input()
    slot = Input()
    speculate = Input()
    weights = Input()
    completed = Input()
    started = Input()
    leading = Input()
    unplaced = Input()
    follows = Input()
    first = Input()
    first_ready = wire("attempts.first_ready")
    retired = Input()
    squash = Input()
    squash_ready = wire("attempts.squash_ready")
    dispatch = wire("attempts.dispatch")
    dispatch_ready = Input()
    commit = wire("attempts.commit")
    child = wire("judge.child")
    child_ready = Input()
    speculated = wire("attempts.speculated")
    squashed = wire("attempts.squashed")
    bad_squash = wire("attempts.bad_squash")
    throttled = wire("judge.throttled")

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.changed = False
        joined = "start slot speculate completed started leading unplaced follows child_ready"
        self.judge = self.part(
            Judge(),
            clearing="history.clearing",
            past="history.past",
            census="attempts.census",
            surveyed="attempts.surveyed",
            verdict="predictor.verdict",
            first_free=lambda: self.free("first"),
            changed="changed",
            **{name: name for name in joined.split()},
        )
        self.attempts = self.part(
            AttemptTable(config),
            sweep="sweep",
            first="first",
            retired="retired",
            squash="squash",
            episode="judge.episode",
            cleared="judge.cleared",
            survey="judge.survey",
            dispatch_ready="dispatch_ready",
        )
        self.history = self.part(
            History(), start="start", outcome="attempts.outcome", ask="judge.ask"
        )
        self.predictor = self.part(
            Predictor(), sweep="sweep", weights="weights", query="judge.query"
        )

    @wire
    def idle(self) -> bool:
        return self.judge.idle and self.attempts.idle

    def tick(self) -> None:
        self.changed = self.fires("first") or self.retired is not None
