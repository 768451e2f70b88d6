"""Write the reference for the API and for report.json, as HTML in reference/."""

from pathlib import Path

import pdoc

import hwnn

# pdoc reads a module's own names, and hwnn imports those only when they are first used.
vars(hwnn).update({name: getattr(hwnn, name) for name in hwnn.__all__})
pdoc.render.configure(docformat="numpy", show_source=False)
pdoc.pdoc("hwnn", "hwnn.compiler.report", output_directory=Path("reference"))
