"""What fixing, replaying and looking back give. Each is plain data that `render` shows."""

from dataclasses import dataclass
from typing import Any

from tabvet.cleaning.findings import Scan
from tabvet.cleaning.ledger import Entry, Version
from tabvet.cleaning.replaying import Outcome
from tabvet.cleaning.session import Applied, Session
from tabvet.model.display import Displayed
from tabvet.model.results import Report


@dataclass(frozen=True, repr=False, kw_only=True)
class _Repaired(Displayed):
    """`data` is the cleaned frame, if a frame was given; `report`, the contract's new verdict."""

    remaining: Scan
    output: str | None
    report: Report | None
    data: Any = None

    def exit_code(self) -> int:
        return self.report.exit_code() if self.report else 0

    def to_dict(self) -> dict[str, Any]:
        scan = self.remaining.to_dict()
        return {
            "source": scan["source"],
            "digest": scan["digest"],
            "output": self.output,
            "remaining": scan["findings"],
            "check": self.report and self.report.to_dict(),
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class Cleaned(_Repaired):
    rounds: list[Applied]
    current: Version

    def to_dict(self) -> dict[str, Any]:
        rounds = [each.to_dict() for each in self.rounds]
        return {
            "version": 1,
            "rounds": rounds,
            "current": self.current.to_dict(),
        } | super().to_dict()


@dataclass(frozen=True, repr=False, kw_only=True)
class Replayed(_Repaired):
    steps: list[Outcome]

    @property
    def waiting(self) -> list[str]:
        """The ids of the steps that would change something, and were not allowed to."""
        return [step.id for step in self.steps if step.cells and not step.applied]

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1, "steps": [step.to_dict() for step in self.steps]} | super().to_dict()


@dataclass(frozen=True, repr=False)
class Timeline(Displayed):
    source: str
    versions: list[Version]
    current: int

    @classmethod
    def of(cls, session: Session) -> "Timeline":
        return cls(session.subject.label, session.versions(), session.version().number)

    def to_dict(self) -> dict[str, Any]:
        versions = [version.to_dict() for version in self.versions]
        return {"version": 1, "source": self.source, "current": self.current, "versions": versions}


@dataclass(frozen=True, repr=False)
class Log(Displayed):
    entries: list[Entry]

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1, "entries": [entry.to_dict() for entry in self.entries]}
