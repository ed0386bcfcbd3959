"""Chooses wheels for Pyodide, with resolvelib and packaging.

resolvelib cannot wait. So a question that needs a download ends the attempt, and the next attempt has the answer.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from email.parser import HeaderParser
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

import resolvelib
from packaging import tags
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from webjax.packages import left_out, pins
from webjax.packages.index import Index, together
from webjax.packages.wheel import InstallError, Release, Wheel, closure, normal

_MAX_WHEELS = 300


class Platform(NamedTuple):
    markers: dict[str, str]
    tags: Sequence[tags.Tag]
    """The best first."""
    present: Mapping[str, str]
    """The version of each distribution that is there, and stays."""
    metadata: Callable[[str], str] = lambda name: ""
    """The METADATA of such a distribution."""


class _Candidate(NamedTuple):
    release: Release
    extras: frozenset[str]


class _Unknown(Exception):
    def __init__(self, learn: Awaitable[Any]) -> None:
        self.learn = learn


def _parse(text: str, origin: str = "") -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        reason = str(error).partition("\n")[0]
        raise InstallError(f"{text!r}{origin} is no requirement such as 'optax' or 'optax==0.2.9': {reason}.") from None


def _given_wheel(place: str) -> Release:
    if re.match("https?:|file:", place):
        parts = urlsplit(place)
        path, sha256 = unquote(parts.path), parse_qs(parts.fragment).get("sha256", [""])[0]
        url = f"path:{path}" if parts.scheme == "file" else place.partition("#")[0]
        return Release.of(path.rpartition("/")[2], sha256, url)
    return Release.of(Path(place).name, url=f"path:{Path(place).expanduser()}")


class _Provider(resolvelib.AbstractProvider[Requirement, _Candidate, str]):
    def __init__(self, platform: Platform, index: Index, site: Mapping[str, Release]) -> None:
        self.platform, self.index, self.site = platform, index, site
        self.ranks = {tag: rank for rank, tag in reversed(list(enumerate(platform.tags)))}
        self.given: dict[str, Release] = {}
        self.listed: dict[str, list[Release]] = {}
        self.wheels: dict[Release, Wheel] = {}
        self.needs: dict[_Candidate, tuple[list[Requirement], list[str]]] = {}
        """What each candidate needs, and the names among that which are left out."""

    def rank(self, release: Release) -> int | None:
        """Lower is better. None if the wheel cannot run here."""
        if not release.filename:
            return 0
        found = tags.parse_tag("-".join(release.filename.removesuffix(".whl").split("-")[-3:]))
        fallback = len(self.ranks) if release.name in pins.PURE_FORM else None
        return min((self.ranks[tag] for tag in found if tag in self.ranks), default=fallback)

    def suits_python(self, specifier: str) -> bool:
        try:
            return SpecifierSet(specifier).contains(self.platform.markers["python_full_version"], prereleases=True)
        except InvalidSpecifier:
            return True

    async def list_releases(self, name: str) -> None:
        best: dict[Version, tuple[Any, Release]] = {}
        for release in [] if name in pins.LEFT_OUT else await self.index.releases(name):
            try:
                version = Version(release.version)
            except InvalidVersion:
                continue
            if (rank := self.rank(release)) is not None and self.suits_python(release.requires_python):
                entry = ((release.yanked, rank), release)
                best[version] = min(best.get(version, entry), entry)
        self.listed[name] = [best[version][1] for version in sorted(best, reverse=True)]

    def listing(self, name: str) -> list[Release]:
        if name not in self.listed:
            raise _Unknown(self.list_releases(name))
        return self.listed[name]

    def at_hand(self, name: str) -> list[Release]:
        """What is tried before the index is asked."""
        if name in self.given:
            return [self.given[name]]
        if name in self.platform.present:
            return [Release(name, self.platform.present[name])]
        return [
            found[name] for found in (self.site, pins.TESTED) if name in found and self.rank(found[name]) is not None
        ]

    async def download(self, release: Release) -> None:
        if len(self.wheels) > _MAX_WHEELS:
            raise InstallError(f"No choice of versions worked among {_MAX_WHEELS} wheels. Ask for narrower ranges.")
        wanted = [release]
        if release == pins.TESTED.get(release.name):
            # What it needs comes in the same batch.
            others = [self.at_hand(name)[:1] for name in closure([release.name], pins.NEEDS)[1:]]
            wanted += [one for found in others for one in found if one.filename and one not in self.wheels]
        for one, wheel in zip(wanted, await self.index.wheels(wanted)):
            foreign = self.rank(Release.of(wheel.filename)) == len(self.ranks)
            self.wheels[one] = wheel.pure_form() if foreign else wheel

    def identify(self, requirement_or_candidate: Requirement | _Candidate) -> str:
        item = requirement_or_candidate
        name = item.release.name if isinstance(item, _Candidate) else normal(item.name)
        return " ".join([name, *sorted(map(normal, item.extras))])

    def get_preference(self, identifier: str, *_: Any, **__: Any) -> Any:
        name = identifier.split()[0]
        return name not in self.platform.present, name not in pins.LIBRARIES, identifier

    def find_matches(self, identifier: str, requirements: Any, incompatibilities: Any) -> Any:
        name, *extras = identifier.split()
        specifier = SpecifierSet()
        for requirement in [*requirements[identifier], *requirements.get(name, ())]:
            specifier &= requirement.specifier
        refused = {candidate.release.version for candidate in incompatibilities[identifier]}

        def releases() -> Iterator[Release]:
            first = [release for release in self.at_hand(name) if specifier.contains(release.version, prereleases=True)]
            yield from first[:1]
            yield from (release for release in first[1:] if release.version != first[0].version)
            if name not in self.given and name not in self.platform.present:
                exact = any(part.operator in ("==", "===") and "*" not in part.version for part in specifier)
                listed = {release.version: release for release in self.listing(name) if exact or not release.yanked}
                tried = {release.version for release in first}
                yield from (listed[version] for version in specifier.filter(listed) if version not in tried)

        return lambda: (_Candidate(one, frozenset(extras)) for one in releases() if one.version not in refused)

    def is_satisfied_by(self, requirement: Requirement, candidate: _Candidate) -> bool:
        return requirement.specifier.contains(candidate.release.version, prereleases=True)

    def applies(self, requirement: Requirement, extras: Iterable[str]) -> bool:
        marker = requirement.marker
        return any(marker is None or marker.evaluate(self.platform.markers | {"extra": extra}) for extra in extras)

    def is_unavailable(self, name: str) -> bool:
        known = left_out.PREFIX + name
        return not self.at_hand(name) and (
            known in self.site or known in self.platform.present or not self.listing(name)
        )

    def get_dependencies(self, candidate: _Candidate) -> list[Requirement]:
        if candidate not in self.needs:
            self.needs[candidate] = self.read_needs(*candidate)
        return self.needs[candidate][0]

    def read_needs(self, release: Release, extras: frozenset[str]) -> tuple[list[Requirement], list[str]]:
        title, needs, omitted = f"{release.name} {release.version}", list[Requirement](), list[Requirement]()
        wheel = self.wheels.get(release)
        if wheel is None and release.name not in self.platform.present:
            raise _Unknown(self.download(release))
        if not (text := wheel.metadata() if wheel else self.platform.metadata(release.name) if extras else ""):
            return [], []
        metadata = HeaderParser().parsestr(text)
        if normal(metadata.get("Name", "")) != release.name:
            raise InstallError(f"The wheel of {title} says that it is {metadata.get('Name')!r}.")
        if not self.suits_python(python := metadata.get("Requires-Python", "")):
            raise InstallError(
                f"{title} needs Python {python}, and Pyodide has {self.platform.markers['python_version']}."
            )
        offered = [normal(extra) for extra in metadata.get_all("Provides-Extra", [])]
        if unknown := sorted(extras - set(offered)):
            raise InstallError(f"{title} has no extra {unknown[0]!r}. It has: {', '.join(offered) or 'none'}.")
        if extras:
            needs.append(Requirement(f"{release.name}=={release.version}"))
        lines = [*metadata.get_all("Requires-Dist", []), *pins.UNDECLARED.get(release.name, [])]
        for requirement in [_parse(line, f", which {title} needs,") for line in lines]:
            name = normal(requirement.name)
            if not self.applies(requirement, extras or [""]) or (extras and self.applies(requirement, [""])):
                continue
            if requirement.url and name not in self.given:
                raise InstallError(f"{title} needs {requirement}. If you trust that address, ask for it too.")
            (omitted if not extras and self.is_unavailable(name) else needs).append(requirement)
        names = [normal(requirement.name) for requirement in omitted]
        if wheel and names and release != pins.TESTED.get(release.name):
            imported = left_out.imported_at_once(wheel)
            # Going back to some old release that did without it would only surprise.
            if needed := [name for name in names if left_out.module_of(name) in imported]:
                raise InstallError(f"Cannot install {title}: it imports {needed[0]}, but {self.state(needed[0])}.")
        return needs, names

    def state(self, name: str) -> str:
        if name in ("jax", "jaxlib"):
            return f"webjax stands for {name} {self.platform.present[name]}"
        if name in self.platform.present:
            return f"{name} {self.platform.present[name]} is installed, and stays until Python restarts"
        if name in self.given:
            return f"the wheel that you gave is {self.given[name].version}"
        if versions := [release.version for release in self.listed.get(name, [])]:
            return f"the versions for Pyodide are {', '.join(versions[:6])}{', ...' * (len(versions) > 6)}"
        if name in pins.LEFT_OUT:
            return "that needs compiled code that Pyodide does not have"
        return f"{self.index.name} has no wheel of that for Pyodide: it is compiled, only source, or misspelt"

    def explain(self, causes: Iterable[Any]) -> str:
        asked: dict[str, dict[str, None]] = {}
        for requirement, parent in causes:
            who = f"{parent.release.name} {parent.release.version} needs" if parent else "you asked for"
            asked.setdefault(normal(requirement.name), {})[f"{who} {requirement.name}{requirement.specifier}"] = None
        return "\n".join(
            f"Cannot install {name}: {' and '.join([*wishes][:4])}, but {self.state(name)}."
            for name, wishes in asked.items()
        )

    def root(self, text: str) -> Requirement:
        """The user's requirement. A path or a URL becomes the only candidate of its name."""
        place = text if re.fullmatch(r"(https?:|file:).*|(?![\w.\[\], -]+@).*\.whl", text) else None
        requirement = _parse(_given_wheel(text).name if place else text)
        if (place := place or requirement.url) and self.applies(requirement, [""]):
            release = _given_wheel(place)
            if release.name != normal(requirement.name) or self.rank(release) is None:
                raise InstallError(f"{release.filename} is no wheel of {requirement.name} for Pyodide.")
            requirement.specifier = _parse(f"{release.name}=={release.version}").specifier
            if release.name not in self.platform.present:
                self.given[release.name] = release
        return requirement


async def resolve(
    requirements: Sequence[str], platform: Platform, index: Index, site: Mapping[str, Release]
) -> list[Wheel]:
    """The wheels that `platform` lacks. It tries the site's first, then the tested ones, then the index's newest."""
    provider = _Provider(platform, index, site)
    roots = [root for text in requirements if provider.applies(root := provider.root(text.strip()), [""])]
    await together(
        provider.list_releases(name) for name in {normal(r.name) for r in roots} if not provider.at_hand(name)
    )
    while True:
        try:
            chosen = resolvelib.Resolver(provider, resolvelib.BaseReporter()).resolve(roots, max_rounds=2000).mapping
            break
        except _Unknown as unknown:
            learn = unknown.learn
        except resolvelib.ResolutionImpossible as error:
            raise InstallError(provider.explain(error.causes)) from None
        except resolvelib.ResolutionTooDeep:
            raise InstallError("Found no choice of versions in time. Ask for narrower ranges.") from None
        await learn
    wheels: dict[str, Wheel] = {}
    requires: dict[str, set[str]] = {}
    for candidate in chosen.values():
        (needs, omitted), name = provider.needs[candidate], candidate.release.name
        notices = [left_out.notice(other) for other in omitted if other not in chosen]
        wheels |= {notice.name: notice for notice in notices if notice.name not in platform.present}
        requires.setdefault(name, set()).update([normal(one.name) for one in needs], [one.name for one in notices])
        if name not in platform.present and not candidate.extras:
            wheels[name] = provider.wheels[candidate.release]
    return [
        wheels[name]._replace(requires=tuple(sorted(requires.get(name, set()) & wheels.keys() - {name})))
        for name in sorted(wheels)
    ]
