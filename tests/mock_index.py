"""A package index on a `MockHub`, and small wheels to put in it."""

import hashlib
import html
import io
import json
import zipfile


def make_wheel(name, version, *requires, code="", tag="py3-none-any", files=None, headers=""):
    """A file's name and content. The wheel has one package, which knows its VERSION."""
    module = name.replace("-", "_")
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for path, content in {
            f"{module}/__init__.py": f"{code}\nVERSION = {version!r}\n",
            f"{module}-{version}.dist-info/METADATA": metadata + "".join(f"Requires-Dist: {r}\n" for r in requires),
            f"{module}-{version}.dist-info/WHEEL": f"Wheel-Version: 1.0\nTag: {tag}\n",
            **(files or {}),
        }.items():
            archive.writestr(zipfile.ZipInfo(path), content)
    return f"{module}-{version}-{tag}.whl", file.getvalue()


def publish(hub, wheels, *, as_json=False, yanked=(), python=None):
    """Serves (filename, content) pairs, and returns the index's URL. `python` maps file names to Requires-Python."""
    projects = {}
    for filename, content in wheels:
        hub.files[f"/files/{filename}"] = content
        projects.setdefault(filename.partition("-")[0].lower().replace("_", "-"), []).append(
            {
                "filename": filename,
                "url": f"../../files/{filename}",
                "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
                "requires-python": (python or {}).get(filename),
                "yanked": filename in yanked,
            }
        )
    for name, files in projects.items():
        links = [
            f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}" {"data-yanked" * file["yanked"]} '
            f'data-requires-python="{html.escape(file["requires-python"] or "")}">{file["filename"]}</a>'
            for file in files
        ]
        page = json.dumps({"meta": {"api-version": "1.0"}, "name": name, "files": files}) if as_json else "".join(links)
        hub.files[f"/simple/{name}/"] = page.encode()
        hub.types[f"/simple/{name}/"] = "application/vnd.pypi.simple.v1+json" if as_json else "text/html"
    return f"{hub.url}/simple"
