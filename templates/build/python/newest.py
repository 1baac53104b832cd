"""Reads a project's page of a package index, and prints the files of the newest version that meets a requirement.

The arguments are the requirement, the CPU architecture and, unless it is this Python's, the minor version of Python.
"""

import html.parser
import json
import sys
import urllib.parse
from typing import Dict, FrozenSet, List, Optional, Tuple

from pip._vendor.packaging import requirements, specifiers, tags, version

wanted, machine = requirements.Requirement(sys.argv[1]), sys.argv[2]
minor = int(sys.argv[3]) if sys.argv[3:] else sys.version_info[1]
files: List[Dict[str, str]] = []
other_versions: Dict[str, str] = {}


def kind_of(wheel_tags: FrozenSet[tags.Tag]) -> Optional[str]:
    if any(tag.platform == "any" and tag.interpreter.startswith("py3") for tag in wheel_tags):
        return "pure"
    linux = [tag for tag in wheel_tags if tag.platform.startswith(("manylinux", "linux"))]
    ours = [tag for tag in linux if tag.platform.endswith(machine)]
    fitting = [*tags.cpython_tags((3, minor), platforms=["any"]), *tags.compatible_tags((3, minor), platforms=["any"])]
    if any((tag.interpreter, tag.abi) == (other.interpreter, other.abi) for tag in ours for other in fitting):
        return "fitting"
    return "other" if any(tag.interpreter.startswith("cp") for tag in ours) else None


def note(link: Dict[str, str]) -> None:
    address = urllib.parse.urlsplit(link["href"])
    name = urllib.parse.unquote(address.path.rsplit("/", 1)[-1])
    if name.endswith(".whl"):
        parts = name[: -len(".whl")].split("-")
        number, kind = parts[1], kind_of(tags.parse_tag("-".join(parts[-3:])))
    elif name.endswith((".tar.gz", ".tar.bz2", ".tar.xz", ".zip")):
        number, kind = name.rsplit("-", 1)[1].rsplit(".", 1 if name.endswith(".zip") else 2)[0], "sdist"
    else:
        return
    if not address.fragment.startswith("sha256="):
        return
    sha256, number = address.fragment[len("sha256=") :], str(version.Version(number))
    if not wanted.specifier.contains(number, prereleases=True):
        other_versions[sha256] = name
    python = specifiers.SpecifierSet(link.get("data-requires-python") or "")
    if kind and "data-yanked" not in link and f"3.{minor}.99" in python:
        files.append({"name": name, "version": number, "kind": kind, "sha256": sha256})


class Page(html.parser.HTMLParser):
    def handle_starttag(self, tag: str, attrs: List[Tuple[str, Optional[str]]]) -> None:
        try:
            if tag == "a":
                note({name: value or "" for name, value in attrs})
        except (ValueError, LookupError):
            # pip too passes over a file whose name or version breaks the rules.
            pass


Page().feed(sys.stdin.buffer.read().decode(errors="replace"))
newest = max(wanted.specifier.filter({file["version"] for file in files}), key=version.Version, default=None)
offered = [file for file in files if file["version"] == newest]
json.dump({"newest": offered, "other_versions": other_versions}, sys.stdout)
