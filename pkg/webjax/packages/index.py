"""Where wheels come from: a package index with the simple API, as JSON or as HTML. They are cached by their hashes."""

import contextlib
import json
import os
from collections.abc import Awaitable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urldefrag, urljoin

from webjax.packages.wheel import InstallError, Release, Wheel
from webjax.transfer import download
from webjax.transfer.streams import Stream
from webjax.transfer.waiting import IN_BROWSER

T = TypeVar("T")
_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    if not IN_BROWSER:
        return [await job for job in jobs]
    import asyncio

    results: list[Any] = await asyncio.gather(*jobs, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


def _links(page: str) -> list[dict[str, Any]]:
    """An HTML listing in the form of a JSON one."""
    from html.parser import HTMLParser

    files = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            if tag == "a" and (href := (found := dict(attrs)).get("href")):
                url, fragment = urldefrag(href)
                file = {"url": url, "filename": unquote(url.partition("?")[0].rpartition("/")[2])}
                extra = {"requires-python": found.get("data-requires-python"), "yanked": "data-yanked" in found}
                files.append({**file, **extra, "hashes": dict([fragment.partition("=")[::2]])})

    Parser().feed(page)
    return files


def _cache_key(release: Release) -> str:
    return f"https://sha256.invalid/{release.sha256}"


async def _from_cache(release: Release) -> bytes | None:
    if release.sha256 and (entry := await download.platform.cached(_cache_key(release))):
        with contextlib.closing(entry[0]), contextlib.suppress(InstallError, OSError):
            return release.check(await entry[0].read())
    return None


async def _keep(release: Release, content: bytes) -> None:
    if release.sha256 and (copy := await download.platform.start_caching(_cache_key(release), "")):
        try:
            copy.write(memoryview(content))
            await copy.commit()
        except OSError:  # A full cache only costs time.
            copy.discard()


class Index:
    def __init__(self, url: str | None = None) -> None:
        self.url = (url or os.environ.get("WEBJAX_INDEX_URL") or "https://pypi.org/simple").rstrip("/")
        self.name = download.shown(self.url)

    async def releases(self, name: str) -> list[Release]:
        """Every wheel of a project. There are none if the index does not know it."""
        url = f"{self.url}/{name}/"

        async def read(stream: Stream) -> list[Release]:
            page = (await stream.read()).decode("utf-8-sig", errors="replace")
            base, releases = getattr(stream, "final_url", url), []
            try:
                for file in json.loads(page)["files"] if page.lstrip().startswith("{") else _links(page):
                    link, sha256 = urljoin(base, file["url"]), file["hashes"].get("sha256", "")
                    with contextlib.suppress(InstallError):  # It is no wheel.
                        release = Release.of(file["filename"], sha256, link)._replace(
                            requires_python=str(file.get("requires-python") or ""), yanked=bool(file.get("yanked"))
                        )
                        if release.name == name and link.startswith(("http:", "https:")):
                            releases.append(release)
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InstallError(f"{stream.name} is no list of a project's files: {error!r}.") from None
            return releases

        try:
            return await download.fetch(url, read, accept=_ACCEPT)
        except FileNotFoundError:
            return []

    async def look_up(self, releases: Sequence[Release]) -> list[Wheel]:
        """Downloads releases that have no URL."""

        async def one(release: Release) -> Wheel:
            for listed in await self.releases(release.name):
                if listed.filename.lower() == release.filename.lower():
                    return await _download(release._replace(url=listed.url))
            raise InstallError(f"{self.name} does not have {release.filename}.")

        return await together(map(one, releases))

    async def wheels(self, releases: Sequence[Release]) -> list[Wheel]:
        """Each is checked against its hash, if one is known."""
        found = {}
        for release, content in zip(releases, await together(map(_from_cache, releases))):
            if content is not None:
                found[release] = Wheel(release.name, release.version, release.filename, content)
        located = [release for release in releases if release not in found and release.url]
        others = [release for release in releases if release not in found and not release.url]
        fetched = await together(map(_download, located)) + await self.look_up(others)
        for release, wheel in zip(located + others, fetched):
            found[release] = wheel._replace(content=release.check(wheel.content))
            if not release.url.startswith(("site:", "path:")):
                await _keep(release, wheel.content)
        return [found[release] for release in releases]


async def _download(release: Release) -> Wheel:
    scheme, _, path = release.url.partition(":")
    if scheme == "site":
        from webjax.packages.site import fetch_site

        content = await fetch_site(path)
    elif scheme == "path":
        content = Path(path).read_bytes()
    else:
        content = await download.fetch(release.url, lambda stream: stream.read(), keep=False)
    return Wheel(release.name, release.version, release.filename, content)
