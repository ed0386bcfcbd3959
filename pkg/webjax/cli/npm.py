"""Downloads an archive from an npm registry as npm would, without npm: the user's settings choose the registry."""

import os
import re
import shutil
import ssl
import urllib.request
from http.client import HTTPException
from pathlib import Path

from webjax.cli.errors import HostError

_PUBLIC_REGISTRY = "https://registry.npmjs.org/"
_TIMEOUT_SECONDS = 180


def settings() -> dict[str, str]:
    """npm's settings, from the global, the user's and the project's npmrc, and then the environment."""
    variables = {name[11:].lower(): value for name, value in os.environ.items() if name[:11].lower() == "npm_config_"}
    variables = {name.replace("_", "-"): value for name, value in variables.items()}
    node = shutil.which("node")
    prefix = variables.get("prefix") or (Path(node).resolve().parents[1] if node else "/usr/local")
    project = next((up for up in (Path.cwd(), *Path.cwd().parents) if (up / "package.json").is_file()), Path.cwd())
    found = {}
    for path in (
        Path(variables.get("globalconfig") or Path(prefix, "etc", "npmrc")),
        Path(variables.get("userconfig") or Path.home() / ".npmrc"),
        project / ".npmrc",
    ):
        text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
        for name, value in re.findall(r"^[ \t]*([^#;=\s][^=\n]*?)[ \t]*=[ \t]*(.*?)(?:[ \t][#;].*)?\s*$", text, re.M):
            found[name] = re.sub(r"\$\{(\w+)\??\}", lambda match: os.environ.get(match[1], ""), value.strip("\"'"))
    return {name: value for name, value in (found | variables).items() if value}


def download(name: str, version: str, folder: Path) -> None:
    """Saves the archive of one version of a package in `folder`."""
    config = settings()
    scope, _, bare = name.rpartition("/")
    registry = config.get(f"{scope}:registry") or config.get("registry", _PUBLIC_REGISTRY)
    url = f"{registry.rstrip('/')}/{name}/-/{bare}-{version}.tgz"
    try:
        request = urllib.request.Request(url)
        if authorization := _authorization(config, url):
            request.add_unredirected_header("Authorization", authorization)
        with _opener(config).open(request, timeout=_TIMEOUT_SECONDS) as response:
            (folder / f"{bare}-{version}.tgz").write_bytes(response.read())
    except (OSError, ValueError, HTTPException) as error:
        shown = re.sub(r"//[^/]*@", "//", url)
        raise HostError(f"could not fetch {shown}: {error}. `registry` in ~/.npmrc names another source.") from error


def _authorization(config: dict[str, str], url: str) -> str | None:
    """Credentials are kept under the start of the addresses that they are for, and the longest one holds."""
    address = url.partition(":")[2]
    while (address := address.rpartition("/")[0]).startswith("//"):
        for key, scheme in (("_authToken", "Bearer"), ("_auth", "Basic")):
            if secret := config.get(f"{address}/:{key}") or config.get(f"{address}:{key}"):
                return f"{scheme} {secret}"
    return None


def _opener(config: dict[str, str]) -> urllib.request.OpenerDirector:
    context = ssl.create_default_context()
    for certificates in {config.get("cafile"), os.environ.get("NODE_EXTRA_CA_CERTS")} - {None, ""}:
        context.load_verify_locations(certificates)
    proxies = urllib.request.getproxies()
    if (proxy := config.get("https-proxy") or config.get("proxy")) not in (None, "null", "false"):
        proxies |= {"http": str(proxy), "https": str(proxy)}
    https = urllib.request.HTTPSHandler(context=context)
    return urllib.request.build_opener(urllib.request.ProxyHandler(proxies), https)
