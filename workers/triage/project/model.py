"""A project as triage sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from mendloop.workers.triage.project.contracts import Contract
from mendloop.workers.triage.project.design import Design
from mendloop.workers.triage.project.files import SOURCE_SUFFIXES, walk

MAX_UNIT_FILES = 200


@dataclass(frozen=True)
class Unit:
    id: str
    path: str
    contract: Contract | None = None


@dataclass(frozen=True)
class Project:
    root: Path
    units: Mapping[str, Unit]
    design: Design
    problems: tuple[str, ...] = ()
    _sources: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def has_design(self) -> bool:
        return bool(self.design.statements)

    def has_section(self, target: str) -> bool:
        """Whether the design has a part on the unit that `#unit-<id>` names."""
        return any(target == f"#unit-{part.unit}" for part in self.design.statements if part.unit)

    def unit_of(self, file: str) -> str | None:
        """The innermost unit that holds a project-relative file."""
        holders = (unit for unit in self.units.values() if PurePosixPath(file).is_relative_to(unit.path))
        innermost = max(holders, key=lambda unit: len(PurePosixPath(unit.path).parts), default=None)
        return innermost.id if innermost else None

    def sources_of(self, unit: str) -> list[str]:
        if unit in self.units and unit not in self._sources:
            files = (f for f in walk(self.root, self.units[unit].path) if PurePosixPath(f).suffix in SOURCE_SUFFIXES)
            self._sources[unit] = list(islice((file for file in files if self.unit_of(file) == unit), MAX_UNIT_FILES))
        return self._sources.get(unit, [])

    def contract_of(self, unit: str) -> Contract | None:
        return self.units[unit].contract if unit in self.units else None

    def files_of(self, unit: str) -> list[str]:
        """The unit's source files, then its contract."""
        contract = self.contract_of(unit)
        return [*self.sources_of(unit), *([contract.file] if contract else [])]
