"""The reference of the public names, which pdoc generates from their docstrings."""

import warnings
from pathlib import Path
from types import ModuleType

from markupsafe import Markup

import osnrbench
from osnrbench.leaderboard.site.manual import Page
from osnrbench.progress import say

TEMPLATES = Path(__file__).parent / "templates" / "pdoc"  # leave out pdoc's own frame, since the site has one


def reference() -> Page | None:
    """The page; None without pdoc."""
    try:
        import pdoc.doc
        import pdoc.render
    except ImportError:
        say("the site has no Python reference, which needs the extra [site]: pip install pdoc")
        return None

    # pdoc reads a module's dictionary, which the package's lazily loaded names are not in.
    names = sorted(osnrbench.__all__, key=str.lower)
    public = ModuleType(osnrbench.__name__, osnrbench.__doc__)
    vars(public).update({name: getattr(osnrbench, name) for name in names}, __all__=names)

    pdoc.render.configure(docformat="google", template_directory=TEMPLATES, show_source=False, search=False)
    module = pdoc.doc.Module(public)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about annotations that only a type checker resolves
        html = pdoc.render.html_module(module, {module.modulename: module})
    return Page("Python reference", Markup(html))
