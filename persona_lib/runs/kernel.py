"""Execute a notebook through papermill, in a kernel that is set up for unattended runs."""

import copy
import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode
from papermill import PapermillExecutionError, execute_notebook

from persona_lib.progress import STATUS_FILE, reporting
from persona_lib.runs.imports import FOLDERS

WITHHELD = "the message was printed in the terminal only, as it may quote personal data."
THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_SET_PATH = "__import__('persona_lib.runs.imports').runs.imports.extend_path()"


def _kernel_class(
    folder: Path, threads: int | None, sockets: Path, ours: dict[str, str]
) -> type[AsyncKernelManager]:
    """papermill would change the folder of the whole process, and has no way to set a kernel's variables."""
    variables = os.environ | ours | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    if threads:
        variables |= dict.fromkeys(THREAD_VARIABLES, str(threads))
    if variables.get("PERSONA_DATA"):
        variables["PERSONA_DATA"] = os.path.abspath(variables["PERSONA_DATA"])
    if paths := variables.get("PYTHONPATH"):  # the kernel starts in another folder
        variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))

    class Kernel(AsyncKernelManager):
        def __init__(self, **settings: Any) -> None:
            # With no folders to search, "python3" is this interpreter, whatever kernels the user has.
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **settings)
            # Kernels that start together can pick the same TCP port. A socket's path holds 104 bytes.
            if os.name == "posix" and len(bytes(sockets)) < 100:
                self.transport, self.ip = "ipc", str(sockets)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options | {"cwd": str(folder), "env": variables})
            import_module("persona_lib.runs.pages")  # for the report, while the kernel starts

    return Kernel


def execute(
    notebook: NotebookNode,
    parameters: Mapping[str, Any],
    folder: Path,
    threads: int | None,
    label: str,
    imports_from: Sequence[str],
) -> tuple[NotebookNode, str]:
    """Run in `folder`, and leave `notebook.ipynb` there. Gives the notebook, and its error if any."""
    output = folder / "notebook.ipynb"
    nbformat.write(notebook, output)  # stays if the kernel dies
    messages, heading, step = [], "", "starting"

    def note(cell: NotebookNode, cell_index: int) -> None:
        nonlocal heading, step
        if cell.cell_type == "markdown" and (found := re.search(r"(?m)^##? (.*)", cell.source)):
            heading = "".join(filter(str.isprintable, found[1]))[:80]
        step = f"cell {cell_index + 1}/{len(notebook.cells) + bool(parameters)}"

    def under_way() -> str:
        return " > ".join(filter(None, [f"{label}, {step}", heading, status.read_text()]))

    def withhold(cell: NotebookNode, **_: Any) -> None:
        """An error's message can quote a person's id or answers, so it must never reach a file."""
        for error in (shown for shown in cell.outputs if shown.output_type == "error"):
            messages.append(error.evalue)
            error.evalue, error.traceback = WITHHELD, [f"{error.ename}: {WITHHELD}"]

    try:
        with tempfile.TemporaryDirectory() as private, ExitStack() as stack:
            (status := Path(private, "status")).touch()
            stack.enter_context(reporting(under_way))
            variables = {STATUS_FILE: str(status), FOLDERS: json.dumps(imports_from)}
            executed = execute_notebook(
                copy.deepcopy(notebook),
                str(output).replace("{", "{{").replace("}", "}}"),  # papermill reads a path as a template
                dict(parameters),
                kernel_name="python3",
                language="python",
                progress_bar=False,
                # At a lower level, the kernel logs its own shutdown as an error.
                extra_arguments=["--log-level=CRITICAL", f"--IPKernelApp.exec_lines={_SET_PATH}"],
                request_save_on_cell_execute=False,
                on_cell_start=note,
                on_cell_executed=withhold,
                kernel_manager_class=_kernel_class(folder, threads, Path(private, "k"), variables),
            )
    except PapermillExecutionError as error:
        return notebook, f"{error.ename}: {messages[-1] if messages else error.evalue}"
    except (RuntimeError, TimeoutError) as error:
        return notebook, f"The kernel stopped, perhaps for lack of memory ({error})."
    return executed, ""
