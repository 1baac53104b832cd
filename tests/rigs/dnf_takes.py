"""Prints each of the given addresses from which dnf can load the index and download the package `tool`.

It uses dnf's library, since the program would take a second to start for each.
"""

import multiprocessing
import sys
import tempfile

import dnf  # type: ignore[import-not-found]


def download(address: str, folder: str) -> bool:
    with dnf.Base() as base:
        base.conf.cachedir = base.conf.persistdir = base.conf.logdir = folder
        base.conf.substitutions["releasever"] = "9"
        repo = base.repos.add_new_repo("lab", base.conf, baseurl=[address], skip_if_unavailable=False)
        repo.retries = 1
        base.fill_sack(load_system_repo=False)
        packages = list(base.sack.query().filter(name="tool"))[-1:]
        base.download_packages(packages)
        return bool(packages)


def judge(address: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            if download(address, scratch):
                print(address)
        except dnf.exceptions.Error as error:
            print(f"{address}: {error}", file=sys.stderr)


for candidate in sys.argv[1:]:
    # Some indexes make dnf abort.
    child = multiprocessing.get_context("fork").Process(target=judge, args=[candidate])
    child.start()
    child.join()
