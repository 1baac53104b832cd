"""rocALUTION through ccache, here and on three Slurm nodes; and rockpkg itself on a fresh machine. Both need root."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Word, emptied, measure, report_ratio, run

CHECKOUT = Path(__file__).resolve().parent.parent
TARGETS = ["gfx942", "gfx908", "gfx90a"]
ONE_CHANGE = """\
--- a/src/solvers/krylov/cg.cpp
+++ b/src/solvers/krylov/cg.cpp
@@ -0,0 +1 @@
+int rocalution_changed = 1;
"""
QUICKSTART_LIMIT = 300


def busy_seconds() -> float:
    """Of the whole machine, since Slurm's jobs are no children of ours."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def cluster() -> Iterator[None]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder = tempfile.mkdtemp()
    # munged refuses a socket that others cannot reach.
    os.chmod(folder, 0o755)
    rig = [str(CHECKOUT / "tests/rigs/slurm-local.sh"), folder, str(port)]
    with subprocess.Popen(rig, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as nodes:
        if nodes.stdout is None or nodes.stdout.readline() != "ready\n":
            raise SystemExit("The Slurm cluster did not start.")
        os.environ["SLURM_CONF"] = f"{folder}/slurm.conf"
        yield


def compare(binary: Path, key: Path, work: Path) -> None:
    workspace, cache = emptied(work / "run/rocalution"), work / "rocalution-cache"
    shutil.copytree(CHECKOUT / "examples/rocalution-debian", workspace, dirs_exist_ok=True)
    recipe = workspace / "recipes/rocalution.toml"
    # Each job fills a node.
    recipe.write_text(recipe.read_text() + "\n[slurm]\ncpus = 2\n")
    rockpkg: list[Word] = [binary, "-C", workspace, "--key", key, "--cache", cache]

    def build(out: str, *flags: str) -> tuple[float, float]:
        """Seconds, and CPU seconds."""
        before = busy_seconds()
        sample = measure(*rockpkg, "--out", workspace / out, "build", "--skip-tests", *flags)
        return sample.seconds, busy_seconds() - before

    def forget_builds() -> None:
        for folder in ["builds", "compiled", "pieces"]:
            shutil.rmtree(cache / folder, ignore_errors=True)

    # The root and the source are fetched beforehand.
    forget_builds()
    run(*rockpkg, "shell", "rocalution", "--gfx", TARGETS[0], "--fresh", "--", "true")
    clean_seconds, _ = build("local", "--no-ccache", "--gfx", TARGETS[0])
    with cluster():
        on_nodes = ["--on=slurm", "--gfx", ",".join(TARGETS)]
        forget_builds()
        _, clean_cpu = build("clean", "--no-ccache", *on_nodes)
        forget_builds()
        _, shared_cpu = build("shared", *on_nodes)
    for deb in (workspace / "clean").rglob("*.deb"):
        run("cmp", deb, workspace / "shared" / deb.relative_to(workspace / "clean"))
    report_ratio(
        "three rocALUTION targets on three Slurm nodes, over clean builds there", shared_cpu, clean_cpu, "CPU s"
    )

    (workspace / "recipes/one.patch").write_text(ONE_CHANGE)
    recipe.write_text(recipe.read_text().replace("[source]\n", '[source]\npatches = ["one.patch"]\n'))
    changed_seconds, _ = build("changed", "--gfx", TARGETS[0])
    report_ratio(
        "rocALUTION after a change to one host source file, over a clean build", changed_seconds, clean_seconds, "s"
    )


def quickstart() -> None:
    """Of what is committed. Bootstrapping the machine is not counted."""
    timed = "start=$(date +%s) && scripts/quickstart >&2 && echo $(($(date +%s) - start))"
    seconds = float(run(CHECKOUT / "scripts/test-fresh", "sh", "-c", timed).split()[-1])
    report_ratio("`scripts/quickstart` on a fresh machine, over five minutes", seconds, QUICKSTART_LIMIT, "s")
